-- Converts the 32-bit words of an offsets buffer to groups of positions in the stream of values.
--
-- The first offset is the start of the first row, and each later offset is the end of a row. The upper word
-- of a 64-bit offset occupies its own lane, and must be zero. The pipeline advances only while out_ready is
-- set, so out_ready must not depend on out_valid.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.string_pkg.all;

entity offset_locator is
  generic (
    -- The offset words per group, and the bytes per beat of values.
    lane_count : positive;
    beat_bytes : positive
  );
  port (
    clk : in    std_ulogic;
    -- column and skew must be stable from the last cycle of reset onward.
    reset  : in    std_ulogic;
    column : in    string_column_t;
    -- Added to an offset to obtain its position. See value_position_t.
    skew : in    natural range 0 to beat_bytes;
    -- Set when an offset exceeds 32 bits.
    failed : out   std_ulogic;

    in_valid : in    std_ulogic;
    in_ready : out   std_ulogic;
    in_words : in    std_ulogic_vector(32 * lane_count - 1 downto 0);
    -- The lanes in_first to in_stop - 1 are valid.
    in_first : in    natural range 0 to lane_count;
    in_stop  : in    natural range 0 to lane_count;
    in_last  : in    std_ulogic;

    out_valid     : out   std_ulogic;
    out_ready     : in    std_ulogic;
    out_positions : out   unsigned_array(0 to lane_count - 1)(value_position_t'range) := (others => (others => '0'));
    -- The lanes that contain offsets of the column, and the subset of them that end a row.
    out_used : out   std_ulogic_vector(lane_count - 1 downto 0);
    out_rows : out   std_ulogic_vector(lane_count - 1 downto 0);
    -- The position of the group's last offset. In the last group, the position of column.last_offset.
    out_end_position : out   value_position_t := (others => '0');
    out_last         : out   std_ulogic
  );
end entity offset_locator;

architecture rtl of offset_locator is

  subtype lane_mask_t is std_ulogic_vector(lane_count - 1 downto 0);

  signal is_first : std_ulogic;
  -- With lane_count = 1, the two words of a 64-bit offset arrive in consecutive transfers.
  signal upper_word_next : std_ulogic;
  signal too_wide        : lane_mask_t;

begin

  in_ready <= out_ready;

  locate_offsets : process (clk) is
    variable word        : index_t;
    variable end_offset  : index_t;
    variable used_lanes  : lane_mask_t;
    variable upper_lanes : lane_mask_t;
  begin
    if rising_edge(clk) then
      if in_ready = '1' then
        out_valid <= in_valid;
        used_lanes := lanes_below(in_stop, lane_count) and not lanes_below(in_first, lane_count);
        end_offset := (others => '0');
        for lane in 0 to lane_count - 1 loop
          word := unsigned(element(in_words, lane, 32));
          upper_lanes(lane) := upper_word_next when lane_count = 1 else
                               column.wide_offsets and to_logic(lane mod 2 = 1);
          end_offset := end_offset when upper_lanes(lane) = '1' else word;
          out_positions(lane) <= position_of(word, skew);
          too_wide(lane) <= used_lanes(lane) and upper_lanes(lane) and not is_zero(word);
        end loop;

        -- The top lane of the last group may be outside the buffer.
        end_offset := column.last_offset when in_last = '1' else end_offset;
        if upper_lanes(0) = '0' or (in_valid = '1' and in_last = '1') then
          out_end_position <= position_of(end_offset, skew);
        end if;
        out_used <= used_lanes and not upper_lanes;
        out_rows <= used_lanes and not upper_lanes and ((used_lanes sll 1) or not is_first);
        out_last <= in_last;
        is_first <= is_first and not in_valid;
        upper_word_next <= upper_word_next xor (in_valid and column.wide_offsets);
      end if;
      failed <= out_valid and (or too_wide);

      if reset = '1' then
        out_valid <= '0';
        is_first <= '1';
        upper_word_next <= '0';
        failed <= '0';
      end if;
    end if;
  end process locate_offsets;

end architecture rtl;
