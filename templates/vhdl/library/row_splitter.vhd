-- Merges groups of offsets with the beats of values, and checks that the offsets do not decrease. The values
-- do not pass through this entity: the only feedback path is the beat index.
--
-- Each lane is only tested for equality with the current beat index, which needs half the logic of a
-- magnitude comparison. The offsets are ordered if their beats match in lane order, and their stops within a
-- beat do not decrease.
--
-- The pipeline advances only while out_ready is set, so out_ready must not depend on out_valid.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.string_pkg.all;

entity row_splitter is
  generic (
    lane_count : positive;
    beat_bytes : positive
  );
  port (
    clk : in    std_ulogic;
    -- column and skew must be stable from the last cycle of reset onward.
    reset  : in    std_ulogic;
    column : in    string_column_t;
    skew   : in    natural range 0 to beat_bytes;
    -- Set when an offset decreases or exceeds column.last_offset.
    failed : out   std_ulogic;

    -- The output of an offset_locator.
    in_valid        : in    std_ulogic;
    in_ready        : out   std_ulogic;
    in_positions    : in    unsigned_array(0 to lane_count - 1)(value_position_t'range);
    in_used         : in    std_ulogic_vector(lane_count - 1 downto 0);
    in_rows         : in    std_ulogic_vector(lane_count - 1 downto 0);
    in_end_position : in    value_position_t;
    in_last         : in    std_ulogic;

    out_valid : out   std_ulogic;
    out_ready : in    std_ulogic;
    -- Marks the first byte of each row of the group, and of the following row.
    out_starts : out   std_ulogic_vector(beat_bytes - 1 downto 0);
    out_ends   : out   row_ends_t(
      rows(lane_count - 1 downto 0),
      ending(lane_count - 1 downto 0),
      stops(0 to lane_count - 1)(stop_bits(beat_bytes) - 1 downto 0),
      empty(lane_count - 1 downto 0))
  );
end entity row_splitter;

architecture rtl of row_splitter is

  subtype ends_t is row_ends_t(
    rows(lane_count - 1 downto 0),
    ending(lane_count - 1 downto 0),
    stops(0 to lane_count - 1)(stop_bits(beat_bytes) - 1 downto 0),
    empty(lane_count - 1 downto 0));

  alias advance : std_ulogic is out_ready;

  subtype lane_mask_t is std_ulogic_vector(lane_count - 1 downto 0);

  subtype beat_bits is natural range value_position_t'high downto log2_ceil(beat_bytes);

  subtype stop_t is unsigned(stop_bits(beat_bytes) - 1 downto 0);

  function get_stop_lane (
    position : value_position_t
  ) return stop_t is
  begin
    return to_unsigned(modulo(position, beat_bytes), stop_t'length);
  end function get_stop_lane;

  -- The lanes that contain the upper word of a 64-bit offset.
  signal upper_lanes : lane_mask_t;

  signal last_position : value_position_t := (others => '0');

  -- Stage 1: a group, and the beat that it is paired with. The first step after the reset advances to the
  -- column's first beat.
  signal valid           : std_ulogic_vector(1 to 3);
  signal positions       : unsigned_array(in_positions'range)(value_position_t'range) := (others => (others => '0'));
  signal end_beat        : unsigned(beat_bits) := (others => '0');
  signal used_lanes      : vector_array(1 to 2)(lane_mask_t'range);
  signal rows            : vector_array(1 to 2)(lane_mask_t'range);
  signal is_first        : std_ulogic_vector(1 to 2);
  signal is_final        : std_ulogic_vector(1 to 2);
  signal last            : std_ulogic_vector(1 to 2);
  signal beat_index      : unsigned(beat_bits) := (others => '0');
  signal next_beat_index : unsigned(beat_bits) := (others => '0');

  signal is_last_beat : std_ulogic_vector(1 to 2);

  -- Stage 2: the offsets within the beat. Lane 0 is the last offset of the previous group, and the lane of an
  -- upper word repeats the lane below it.
  signal has_previous     : std_ulogic;
  signal in_beat          : std_ulogic_vector(lane_count downto 0);
  signal start_mask       : std_ulogic_vector(lane_count downto 0);
  signal stops            : unsigned_array(0 to lane_count)(stop_t'range) := (others => (others => '0'));
  signal beat_matches     : lane_mask_t;
  signal previous_in_beat : std_ulogic;

  -- Stage 3: the row ends and the order checks.
  signal decoded       : ends_t;
  signal located_lanes : lane_mask_t;
  signal pending_lanes : lane_mask_t;
  signal out_of_order  : lane_mask_t;
  signal lane_errors   : lane_mask_t;
  signal is_exhausted  : std_ulogic;

begin

  in_ready <= advance and is_final(1);

  each_lane : for lane in upper_lanes'range generate
    upper_lanes(lane) <= column.wide_offsets and to_logic(lane mod 2 = 1);
  end generate each_lane;

  merge_streams : process (clk) is
  begin
    if rising_edge(clk) then
      last_position <= position_of(column.last_offset, skew);


      if in_ready = '1' then
        valid(1) <= in_valid;
        positions <= in_positions;
        end_beat <= in_end_position(beat_bits);
        used_lanes(1) <= in_used;
        rows(1) <= in_rows;
        last(1) <= in_last;
        is_first(1) <= '1';
        is_final(1) <= not in_valid or equals(in_end_position(beat_bits), beat_index);
      elsif advance = '1' then
        beat_index <= next_beat_index;
        next_beat_index <= next_beat_index + 1;
        is_last_beat(1) <= equals(next_beat_index, last_position(beat_bits));
        is_first(1) <= '0';
        is_final(1) <= not valid(1) or equals(next_beat_index, end_beat);
      end if;

      if reset = '1' then
        valid(1) <= '0';
        is_final(1) <= '0';
        next_beat_index <= position_of(column.first_offset, skew)(beat_bits);
      end if;
    end if;
  end process merge_streams;

  locate_offsets : process (clk) is
  begin
    if rising_edge(clk) then
      if advance = '1' then
        valid(2) <= valid(1);
      end if;

      if advance = '1' and valid(1) = '1' then
        for lane in 0 to lane_count - 1 loop
          beat_matches(lane) <= used_lanes(1)(lane) and equals(positions(lane)(beat_bits), beat_index);
          if upper_lanes(lane) = '1' then
            stops(lane + 1) <= get_stop_lane(positions(maximum(lane - 1, 0)));
          elsif lane_count > 1 or used_lanes(1)(lane) = '1' then
            stops(lane + 1) <= get_stop_lane(positions(lane));
          end if;
        end loop;
        if is_first(1) = '1' then
          stops(0) <= stops(lane_count);
        end if;
        previous_in_beat <= is_first(1) and has_previous;
        has_previous <= '1';
        used_lanes(2) <= used_lanes(1);
        rows(2) <= rows(1);
        is_first(2) <= is_first(1);
        is_final(2) <= is_final(1);
        last(2) <= last(1);
        is_last_beat(2) <= is_last_beat(1);
      end if;

      if reset = '1' then
        valid(2) <= '0';
        has_previous <= '0';
      end if;
    end if;
  end process locate_offsets;

  in_beat    <= (beat_matches or ((beat_matches sll 1) and upper_lanes)) & previous_in_beat;
  start_mask <= beat_matches & previous_in_beat;

  report_ends : process (clk) is
  begin
    if rising_edge(clk) then
      if advance = '1' then
        valid(3) <= valid(2);
        for lane in 0 to lane_count - 1 loop
          decoded.stops(lane) <= stops(lane + 1);
          decoded.empty(lane) <= in_beat(lane) and equals(stops(lane), stops(lane + 1));
        end loop;
        decoded.rows <= rows(2);
        decoded.ending <= beat_matches and rows(2);
        decoded.beat_done <= last(2) or not is_final(2);
        decoded.group_done <= is_final(2);
        decoded.last <= last(2) and is_final(2);

        out_valid <= valid(3);
        out_ends <= decoded;
      end if;

      if reset = '1' then
        valid(3) <= '0';
        out_valid <= '0';
      end if;
    end if;
  end process report_ends;

  start_mask_decoder : entity work.start_decoder
    generic map (
      stop_count => lane_count + 1, beat_bytes => beat_bytes
    )
    port map (
      clk        => clk,
      enable     => advance,
      stop_valid => start_mask,
      stop       => stops,
      starts     => out_starts
    );

  check_order : process (clk) is
    variable pending_words : lane_mask_t;
  begin
    if rising_edge(clk) then
      if advance = '1' and valid(2) = '1' then
        for lane in 0 to lane_count - 1 loop
          out_of_order(lane) <= (in_beat(lane) and to_logic(stops(lane + 1) < stops(lane))) or
                                (is_last_beat(2) and to_logic(get_stop_lane(last_position) < stops(lane + 1)));
        end loop;
        located_lanes <= beat_matches;
        pending_lanes <= used_lanes(2) and not beat_matches and (pending_lanes or is_first(2));
        is_exhausted <= is_last_beat(2) and not is_final(2);
      end if;

      pending_words := pending_lanes or ((pending_lanes sll 1) and upper_lanes);
      lane_errors <= valid(3) and ((located_lanes and (out_of_order or (pending_words sll 1))) or
                                   (pending_lanes and decoded.group_done));
      failed <= (or lane_errors) or (valid(3) and is_exhausted);

      if reset = '1' then
        lane_errors <= (others => '0');
        failed <= '0';
      end if;
    end if;
  end process check_order;

end architecture rtl;
