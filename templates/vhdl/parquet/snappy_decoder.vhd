-- Decodes the headers of a raw Snappy block: first the bytes of the length preamble, and then the tags.
-- token is a combinational function of header.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity snappy_decoder is
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;
    -- Sampled during the reset. The preamble must be the shortest encoding of this value.
    uncompressed_bytes : in    page_size_t;

    valid : in    std_ulogic;
    -- Set if header starts a pair. Then token.header_bytes includes the literal's tag, even if the pair has no
    -- literal, and the literal's length is undefined.
    is_pair : in    std_ulogic;
    header  : in    header_t;
    token   : out   token_t
  );
end entity snappy_decoder;

architecture rtl of snappy_decoder is

  signal in_preamble : std_ulogic;
  -- The 7-bit groups of uncompressed_bytes that the preamble has yet to contain.
  signal expected_groups : page_size_t := (others => '0');
  -- The next byte of the preamble. Preamble bytes are several cycles apart.
  signal expected_byte : unsigned(7 downto 0) := (others => '0');

begin

  decode_header : process (all) is
    variable tag : unsigned(7 downto 0);
    -- The length of a literal minus 1.
    variable length : unsigned(31 downto 0);
  begin
    tag := get_byte(header, 0);
    token <= no_token;
    token.allows_pair <= '1';
    token.copy_offset <= unsigned(header(23 downto 8));
    length := resize(tag(7 downto 2), length'length);

    if in_preamble = '1' then
      token.header_bytes <= "001";
      token.allows_pair <= not tag(7);
      token.faults(wrong_size_fault) <= to_logic(tag /= expected_byte);
    elsif tag(1 downto 0) = "00" then
      token.header_bytes <= "001";
      for extra_bytes in 1 to 4 loop
        if tag(7 downto 2) = 59 + extra_bytes then
          token.header_bytes <= to_unsigned(1 + extra_bytes, 3);
          length := resize(unsigned(header(8 * extra_bytes + 7 downto 8)), length'length);
        end if;
      end loop;
      token.literal_lines <= length(page_size_t'high downto 3);
      token.literal_tail <= ('0' & length(2 downto 0)) + 1;
      token.faults(bad_token_fault) <= or length(length'high downto page_size_t'length);
    elsif tag(1 downto 0) = "01" then
      token.header_bytes <= "01" & is_pair;
      token.copy_length <= resize(('0' & tag(4 downto 2)) + 4, copy_length_t'length);
      token.copy_offset(15 downto 8) <= resize(tag(7 downto 5), 8);
    else
      token.header_bytes <= "101" when tag(0) = '1' else "100" when is_pair = '1' else "011";
      token.copy_length <= resize(('0' & tag(7 downto 2)) + 1, copy_length_t'length);
      token.faults(far_offset_fault) <= tag(0) and (or header(39 downto 24));
    end if;
  end process decode_header;

  follow_preamble : process (clk) is
  begin
    if rising_edge(clk) then
      expected_byte <= (or expected_groups(page_size_t'high downto 7)) & expected_groups(6 downto 0);
      if valid = '1' then
        in_preamble <= in_preamble and header(7);
        expected_groups <= shift_right(expected_groups, 7);
      end if;

      if reset = '1' then
        in_preamble <= '1';
        expected_groups <= uncompressed_bytes;
      end if;
    end if;
  end process follow_preamble;

end architecture rtl;
