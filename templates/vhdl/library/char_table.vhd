-- Tests the UTF-8 characters of width bytes for membership in a large set, at their last byte. At most one
-- such character ends in any width consecutive lanes, so those lanes share one copy of the table. The latency
-- is 4 cycles.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.bit_stream_pkg.all;

entity char_table is
  generic (
    lane_count : positive;
    width      : positive range 2 to 4;
    -- The tables of char_trie.
    directory : integer_vector;
    pages     : integer_vector;
    leaves    : leaf_array
  );
  port (
    clk   : in    std_ulogic;
    valid : in    std_ulogic;
    bytes : in    std_ulogic_vector(8 * lane_count - 1 downto 0);
    -- The lanes that end a sequence of a lead byte for this width and its continuation bytes.
    sequence_ends : in    std_ulogic_vector(lane_count - 1 downto 0);
    is_member     : out   std_ulogic_vector(lane_count - 1 downto 0) := (others => '0')
  );
end entity char_table;

architecture rtl of char_table is

  constant code_bits  : positive := 5 * width + 1;
  constant upper_bits : positive := maximum(code_bits - 12, 1);

  signal tail           : std_ulogic_vector(8 * (width - 1) - 1 downto 0) := (others => '0');
  signal window         : std_ulogic_vector(bytes'length + tail'length - 1 downto 0);
  signal delayed_ends   : std_ulogic_vector(sequence_ends'range);
  signal lookup_results : std_ulogic_vector(sequence_ends'range);

begin

  window <= bytes & tail;

  ends_delay : entity work.delay_line
    generic map (
      width => lane_count, latency => 3
    )
    port map (
      clk     => clk,
      data    => sequence_ends,
      delayed => delayed_ends
    );

  slots : for slot in 0 to divide_ceil(lane_count, width) - 1 generate
    subtype slot_lanes is natural range minimum(width * slot + width, lane_count) - 1 downto width * slot;

    signal code_point  : unsigned(upper_bits + 11 downto 0) := (others => '0');
    signal slot_result : std_ulogic;
  begin

    decode : process (clk) is
      variable encoding : std_ulogic_vector(8 * width - 1 downto 0);
      variable payload  : unsigned(6 * width - 1 downto 0);
    begin
      if rising_edge(clk) then
        encoding := (others => '0');
        for lane in slot_lanes loop
          encoding := encoding or (window(8 * (lane + width) - 1 downto 8 * lane) and sequence_ends(lane));
        end loop;
        for byte_index in 0 to width - 1 loop
          payload := payload(payload'high - 6 downto 0) & unsigned(encoding(8 * byte_index + 5 downto 8 * byte_index));
        end loop;
        code_point <= resize(payload(code_bits - 1 downto 0), code_point'length);
      end if;
    end process decode;

    trie : entity work.char_trie
      generic map (
        upper_bits => upper_bits, directory => directory, pages => pages, leaves => leaves
      )
      port map (
        clk        => clk,
        code_point => code_point,
        is_member  => slot_result
      );

    lookup_results(slot_lanes) <= (others => slot_result);
  end generate slots;

  register_result : process (clk) is
  begin
    if rising_edge(clk) then
      is_member <= delayed_ends and lookup_results;
      if valid = '1' then
        tail <= update_tail(bytes, tail);
      end if;
    end if;
  end process register_result;

end architecture rtl;
