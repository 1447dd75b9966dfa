-- One cell of the loadable matcher: a selector of input markers, three steps of one byte each, and a fourth
-- step that can be optional, repeat its class, or repeat the sequence of all four classes as in (sub)+.
--
-- The cell never stalls. A beat without valid also produces markers, but does not update the state.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.bit_stream_pkg.all;
  use work.loadable_pkg.all;

entity loadable_cell is
  generic (
    lane_count : positive
  );
  port (
    clk         : in    std_ulogic;
    config_word : in    program_word_t;

    in_streams : in    cell_streams_t(
      starts(lane_count - 1 downto 0),
      marker(lane_count - 1 downto 0),
      saved(lane_count - 1 downto 0),
      merged(lane_count - 1 downto 0),
      match_mask(lane_count - 1 downto 0));
    -- The class stream of each step, one cycle after in_streams.
    classes : in    vector_array(0 to 3)(lane_count - 1 downto 0);
    -- Valid cell_latency cycles after in_streams.
    out_streams : out   cell_streams_t(
      starts(lane_count - 1 downto 0),
      marker(lane_count - 1 downto 0),
      saved(lane_count - 1 downto 0),
      merged(lane_count - 1 downto 0),
      match_mask(lane_count - 1 downto 0))
  );
end entity loadable_cell;

architecture rtl of loadable_cell is

  subtype stream_t is std_ulogic_vector(lane_count - 1 downto 0);

  -- These arrays are indexed by pipeline stage.
  signal valid      : std_ulogic_vector(1 to cell_latency) := (others => '0');
  signal starts     : vector_array(1 to cell_latency)(stream_t'range);
  signal saved      : vector_array(1 to cell_latency)(stream_t'range);
  signal merged     : vector_array(1 to cell_latency)(stream_t'range);
  signal match_mask : vector_array(1 to cell_latency)(stream_t'range);

  signal entering : stream_t;
  -- The markers after three steps. From stage 3, only those that skip the fourth step.
  signal stepped : vector_array(2 to cell_latency)(stream_t'range);
  -- The bytes at which the fourth step cannot end.
  signal mid_sequence       : vector_array(2 to cell_latency)(stream_t'range);
  signal last_class         : stream_t;
  signal sequence_continues : stream_t;
  signal enter              : stream_t;
  signal stay               : stream_t;
  signal run_marker         : stream_t;

  -- The last bit of the previous beat, for the markers of each step and for the first three classes.
  signal marker_tails : std_ulogic_vector(0 to 3) := (others => '0');
  signal class_tails  : std_ulogic_vector(0 to 2) := (others => '0');

  -- Returns marker advanced over one byte of class. No stream has a bit for the position before a row's first
  -- byte, so at_start supplies it.
  function advance_marker (
    marker : stream_t;
    tail : std_ulogic;
    row_starts : stream_t;
    at_start : std_ulogic;
    class : stream_t
  ) return stream_t is
  begin
    return class and ((row_starts and at_start) or (not row_starts and delay_stream(marker, (0 => tail), 1)));
  end function advance_marker;

begin

  enter <= advance_marker(stepped(2), marker_tails(3), starts(2), config_word(step_0_at_start + 3), last_class);
  stay  <= enter or (not starts(2) and (sequence_continues or (last_class and config_word(repeats_class))));

  fourth_step : entity work.class_run
    generic map (
      lane_count => lane_count
    )
    port map (
      clk    => clk,
      valid  => valid(2),
      enter  => enter,
      stay   => stay,
      marker => run_marker
    );

  out_streams.valid      <= valid(cell_latency);
  out_streams.starts     <= starts(cell_latency);
  out_streams.marker     <= (run_marker and not mid_sequence(cell_latency)) or stepped(cell_latency);
  out_streams.saved      <= saved(cell_latency);
  out_streams.merged     <= merged(cell_latency);
  out_streams.match_mask <= match_mask(cell_latency) or (out_streams.marker and config_word(is_accepting));

  select_markers : process (clk) is
    variable marker : stream_t;
  begin
    if rising_edge(clk) then
      marker := (in_streams.marker and config_word(from_previous)) or
                (in_streams.merged and config_word(from_merged)) or
                (in_streams.saved and config_word(from_saved));
      entering <= (others => '1') when config_word(from_anywhere) = '1' else marker;

      valid <= in_streams.valid & valid(1 to cell_latency - 1);
      starts(1) <= in_streams.starts;
      saved(1) <= in_streams.saved;
      merged(1) <= (in_streams.merged and not config_word(opens_group)) or
                   (in_streams.marker and config_word(merges_branch));
      match_mask(1) <= in_streams.match_mask;
      for stage in 2 to cell_latency loop
        starts(stage) <= starts(stage - 1);
        saved(stage) <= saved(stage - 1);
        merged(stage) <= merged(stage - 1);
        match_mask(stage) <= match_mask(stage - 1);
      end loop;
      if config_word(opens_group) = '1' then
        saved(2) <= entering;
      end if;
    end if;
  end process select_markers;

  apply_steps : process (clk) is
    variable marker    : stream_t;
    variable continues : stream_t;
  begin
    if rising_edge(clk) then
      marker := entering;
      continues := (others => '0');
      for step in 0 to 2 loop
        if valid(1) = '1' then
          marker_tails(step) <= marker(marker'high);
          class_tails(step) <= classes(step)(stream_t'high);
        end if;
        if config_word(step_0_enable + step) = '1' then
          marker := advance_marker(marker, marker_tails(step), starts(1), config_word(step_0_at_start + step),
                                   classes(step));
        end if;
        continues := continues or (delay_stream(classes(step), (0 => class_tails(step)), 1) and classes(step + 1));
      end loop;
      stepped(2) <= marker;
      last_class <= classes(3);
      sequence_continues <= continues when config_word(repeats_sequence) = '1' else (others => '0');
      mid_sequence(2) <= not classes(2);

      if valid(2) = '1' then
        marker_tails(3) <= stepped(2)(stream_t'high);
      end if;
      -- This maps to the register's synchronous reset, and needs no LUT.
      stepped(3) <= stepped(2) when config_word(is_optional) = '1' else (others => '0');
      mid_sequence(3) <= mid_sequence(2) when config_word(repeats_sequence) = '1' else (others => '0');
      stepped(4) <= stepped(3);
      mid_sequence(4) <= mid_sequence(3);
    end if;
  end process apply_steps;

end architecture rtl;
