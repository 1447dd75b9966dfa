-- Decodes the fields of an LZ4 block, which Parquet calls LZ4_RAW. token is a combinational function of header.
--
-- A sequence is a token, further literal length bytes, the literals, an offset, and further match length bytes.
-- The header at an offset includes the first further match length byte and, if the match ends there, the token
-- of the next sequence. Each later match length byte becomes a copy of its own with the same offset.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity lz4_decoder is
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    valid  : in    std_ulogic;
    header : in    header_t;
    token  : out   token_t;
    -- Set if the block may end instead of containing the next header.
    allows_end : out   std_ulogic
  );
end entity lz4_decoder;

architecture rtl of lz4_decoder is

  constant min_match_length : positive := 4;
  -- A length nibble of this value is followed by further length bytes.
  constant extended_nibble : positive := 15;

  type field_t is (token_field, literal_length_field, offset_field, match_length_field);

  signal field        : field_t;
  signal next_field   : field_t;
  signal match_nibble : unsigned(3 downto 0) := (others => '0');
  signal next_nibble  : unsigned(match_nibble'range);
  -- Set if match_nibble is extended_nibble.
  signal is_long_match : std_ulogic := '0';
  signal offset        : copy_offset_t := (others => '0');
  signal literal_sum   : page_size_t := (others => '0');
  -- The top bit is set if the literal is longer than any page.
  signal next_literal_sum : unsigned(page_size_t'length downto 0);

begin

  allows_end       <= to_logic(field = offset_field);
  next_literal_sum <= ('0' & literal_sum) + get_byte(header, 0);

  decode_header : process (all) is
    variable has_token  : std_ulogic;
    variable token_byte : unsigned(7 downto 0);
  begin
    token <= no_token;
    token.header_bytes <= "001";
    token.copy_offset <= unsigned(header(15 downto 0));
    next_field <= field;
    has_token := '0';
    token_byte := get_byte(header, 0);

    case field is
      when token_field =>
        has_token := '1';

      when literal_length_field =>
        token.faults(bad_token_fault) <= next_literal_sum(next_literal_sum'high);
        if (and get_byte(header, 0)) = '0' then
          token.literal_tail <= '0' & next_literal_sum(2 downto 0);
          token.literal_lines <= next_literal_sum(page_size_t'high downto 3);
          token.allows_pair <= not is_long_match;
          next_field <= offset_field;
        end if;

      when offset_field =>
        if is_long_match = '1' then
          has_token := nand get_byte(header, 2);
          token_byte := get_byte(header, 3);
          token.header_bytes <= "100" when has_token = '1' else "011";
          token.copy_length <= ('0' & get_byte(header, 2)) + (min_match_length + extended_nibble);
          next_field <= match_length_field;
        else
          has_token := '1';
          token_byte := get_byte(header, 2);
          token.header_bytes <= "011";
          token.copy_length <= resize(('0' & match_nibble) + min_match_length, copy_length_t'length);
        end if;

      when match_length_field =>
        token.copy_length <= '0' & get_byte(header, 0);
        token.copy_offset <= offset;
        next_field <= match_length_field when (and get_byte(header, 0)) = '1' else token_field;
    end case;

    next_nibble <= token_byte(3 downto 0);
    if has_token = '1' and (and token_byte(7 downto 4)) = '1' then
      next_field <= literal_length_field;
    elsif has_token = '1' then
      token.literal_tail <= '0' & token_byte(6 downto 4);
      token.literal_lines(0) <= token_byte(7);
      token.allows_pair <= nand token_byte(3 downto 0);
      next_field <= offset_field;
    end if;
  end process decode_header;

  follow_sequence : process (clk) is
  begin
    if rising_edge(clk) then
      if valid = '1' then
        field <= next_field;
        if field = offset_field then
          offset <= unsigned(header(15 downto 0));
        end if;
        if field = literal_length_field then
          literal_sum <= next_literal_sum(page_size_t'range);
        else
          literal_sum <= to_unsigned(extended_nibble, page_size_t'length);
          match_nibble <= next_nibble;
          is_long_match <= and next_nibble;
        end if;
      end if;

      if reset = '1' then
        field <= token_field;
      end if;
    end if;
  end process follow_sequence;

end architecture rtl;
