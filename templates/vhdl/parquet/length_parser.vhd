-- Finds the values of a PLAIN page of byte arrays, each of which has a 4-byte length prefix, for a matcher.
--
-- The prefixes stay in the data, where they act as trailing bytes of the previous value, so no shifter is needed.
-- The matcher's beats lag the page's by 4 bytes. The prefix that follows lane n of the matcher's beat therefore
-- ends in lane n of the page's beat, and each value's end and the next length are found in the same window.
--
-- A beat takes one cycle, or two cycles per prefix that ends in it.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity length_parser is
  port (
    clk : in    std_ulogic;
    -- Starts a page, and samples uncompressed_bytes and has_level_prefix.
    reset              : in    std_ulogic;
    uncompressed_bytes : in    page_size_t;
    -- Set if the first item is the levels instead of a value.
    has_level_prefix : in    std_ulogic;
    -- Set if an item or a prefix exceeds the page. The outputs are then undefined until the reset.
    is_past_end : out   std_ulogic;

    -- The output stream of the decompressor.
    in_valid : in    std_ulogic;
    in_ready : out   std_ulogic;
    in_data  : in    beat_t;
    in_last  : in    std_ulogic;

    -- Permits value_valid and page_ends in the next cycle.
    has_capacity : in    std_ulogic;

    -- The matcher's input. A beat is repeated for each value that ends in it, and is valid the last time.
    out_valid  : out   std_ulogic := '0';
    out_bytes  : out   beat_t := (others => '0');
    out_starts : out   std_ulogic_vector(beat_bytes - 1 downto 0) := (others => '0');
    -- The lanes of out_bytes that belong to no value. Valid with out_valid and with page_ends.
    out_gaps : out   std_ulogic_vector(beat_bytes - 1 downto 0) := (others => '0');

    -- A value ends in value_lane of out_bytes, or is empty.
    value_valid    : out   std_ulogic;
    value_lane     : out   unsigned(3 downto 0) := (others => '0');
    value_is_empty : out   std_ulogic := '0';
    -- Pulses with the last value, or alone if the page has none.
    page_ends : out   std_ulogic
  );
end entity length_parser;

architecture rtl of length_parser is

  constant prefix_bytes : positive := 4;

  subtype lane_mask_t is std_ulogic_vector(beat_bytes - 1 downto 0);

  subtype window_t is std_ulogic_vector(8 * (prefix_bytes + beat_bytes) - 1 downto 0);

  -- Sets bit n if the prefix that ends in lane n is followed by one that ends within beat_count beats.
  function find_near_prefixes (
    bytes : window_t;
    beat_count : positive
  ) return lane_mask_t is
    variable length : unsigned(31 downto 0);
    variable mask   : lane_mask_t;
  begin
    for lane in mask'range loop
      length     := unsigned(bytes(8 * lane + 39 downto 8 * lane + 8));
      mask(lane) := (nor length(31 downto 5)) and
                    to_logic(length(4 downto 0) < maximum(0, beat_count * beat_bytes - prefix_bytes - lane));
    end loop;
    return mask;
  end function find_near_prefixes;

  signal enable     : std_ulogic;
  signal shifts     : std_ulogic;
  signal is_padding : std_ulogic;

  -- The last bytes of the previous beat, and the current beat.
  signal window         : window_t := (others => '0');
  signal same_beat_mask : lane_mask_t := (others => '0');
  signal next_beat_mask : lane_mask_t := (others => '0');
  signal gaps           : std_ulogic_vector(beat_bytes + prefix_bytes - 1 downto 0);
  signal starts         : std_ulogic_vector(beat_bytes + prefix_bytes downto 0);

  -- At most one of these is set. is_selecting reads a prefix, and is_adding locates the next prefix.
  signal is_selecting : std_ulogic;
  signal is_adding    : std_ulogic;
  signal is_skipping  : std_ulogic;

  -- The lane in which the next prefix ends, and while is_skipping, the distance to it in beats plus 1.
  signal lane        : unsigned(3 downto 0) := (others => '0');
  signal beat_count  : unsigned(page_size_t'high - 3 downto 0) := (others => '0');
  signal biased_lane : unsigned(4 downto 0) := (others => '0');
  signal length      : unsigned(31 downto 0) := (others => '0');
  signal is_near     : std_ulogic := '0';
  signal was_empty   : std_ulogic := '0';
  -- For the next two prefixes, whether the item before the prefix is absent or is the levels.
  signal skipped_ends : std_ulogic_vector(0 to 1);

  -- The bytes of the page from the start of the next prefix, and from its end. The top bit is the sign.
  signal bytes_at_prefix    : unsigned(page_size_t'length + 1 downto 0) := (others => '0');
  signal bytes_after_prefix : unsigned(bytes_at_prefix'range) := (others => '0');
  signal is_at_end          : std_ulogic := '0';

begin

  enable   <= (in_valid or is_padding) and has_capacity;
  in_ready <= shifts and has_capacity;

  shift_window : process (clk) is
    variable next_window : window_t;
    -- The lanes up to the end of the previous item.
    variable item_mask : std_ulogic_vector(gaps'range);
  begin
    if rising_edge(clk) then
      out_valid <= enable and shifts and not reset;
      out_bytes <= window(beat_t'range);
      out_starts <= starts(out_starts'range);
      item_mask := lanes_below(to_integer(lane), item_mask'length - 1) & '1';
      out_gaps <= gaps(out_gaps'range) or (not item_mask(out_gaps'range) and (is_adding and is_at_end)) or
                  (skipped_ends(1) or (is_skipping and skipped_ends(0)));

      if enable = '1' and shifts = '1' then
        next_window := in_data & window(window'high downto beat_t'length);
        window <= next_window;
        same_beat_mask <= find_near_prefixes(next_window, 1);
        next_beat_mask <= find_near_prefixes(next_window, 2);
        starts <= starts srl beat_bytes;
        gaps <= gaps srl beat_bytes;
        is_padding <= is_padding or in_last;
      elsif is_selecting = '1' then
        gaps <= gaps or ((item_mask(item_mask'high - prefix_bytes downto 0) & "1111") and
                         (not item_mask or skipped_ends(0)));
        starts <= starts or std_ulogic_vector(to_unsigned(2 ** (prefix_bytes + 1), starts'length) sll to_integer(lane));
      end if;

      if reset = '1' then
        starts <= (others => '0');
        gaps <= (others => '0');
        is_padding <= '0';
      end if;
    end if;
  end process shift_window;

  follow_prefixes : process (clk) is
    variable target : unsigned(page_size_t'length downto 0);
  begin
    if rising_edge(clk) then
      bytes_after_prefix <= bytes_at_prefix - prefix_bytes;
      is_at_end <= nor bytes_at_prefix;
      is_past_end <= bytes_at_prefix(bytes_at_prefix'high);
      value_valid <= '0';
      value_lane <= lane;
      value_is_empty <= was_empty;
      page_ends <= '0';

      if is_selecting = '1' then
        length <= unsigned(extract_bytes(window(window'high downto 8), lane, prefix_bytes));
        biased_lane <= ('0' & lane) + prefix_bytes;
        shifts <= not same_beat_mask(to_integer(lane));
        is_near <= next_beat_mask(to_integer(lane));
        is_selecting <= '0';
        is_adding <= '1';
      end if;

      if enable = '1' and is_adding = '1' then
        target := ('0' & length(page_size_t'range)) + biased_lane;
        lane <= target(lane'range);
        beat_count <= target(target'high downto lane'length);
        bytes_at_prefix <= bytes_after_prefix - length(page_size_t'range);
        was_empty <= nor length;
        skipped_ends <= skipped_ends sll 1;
        value_valid <= not skipped_ends(0);
        page_ends <= is_at_end;
        is_past_end <= skipped_ends(1) when is_at_end = '1' else
                       bytes_at_prefix(bytes_at_prefix'high) or (or length(length'high downto page_size_t'length));
        is_adding <= '0';
        is_selecting <= is_near and not is_at_end;
        is_skipping <= not is_near and not is_at_end;
        shifts <= not is_near and not is_at_end;
      elsif is_adding = '0' and is_selecting = '0' and is_skipping = '0' then
        is_past_end <= '0';
      end if;

      if enable = '1' and is_skipping = '1' then
        beat_count <= beat_count - 1;
        if beat_count = 2 then
          is_skipping <= '0';
          is_selecting <= '1';
          shifts <= '0';
        end if;
      end if;

      if reset = '1' then
        lane <= to_unsigned(prefix_bytes - 1, lane'length);
        beat_count <= to_unsigned(2, beat_count'length);
        bytes_at_prefix <= resize(uncompressed_bytes, bytes_at_prefix'length);
        skipped_ends <= '1' & has_level_prefix;
        is_selecting <= '0';
        is_adding <= '0';
        is_skipping <= '1';
        shifts <= '1';
        is_past_end <= '0';
        value_valid <= '0';
        page_ends <= '0';
      end if;
    end if;
  end process follow_prefixes;

end architecture rtl;
