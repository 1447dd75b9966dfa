-- Samples a matcher's results at the last byte of each row, and packs them into words.
--
-- The matcher never stalls, so in_ready is deasserted while the FIFO still has capacity for all transfers in
-- the pipeline. The matcher receives every transfer, but matcher_valid is set only with beat_done: a repeated
-- beat is matched again, and only its last repetition updates the matcher's carries.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.bit_stream_pkg.all;
  use work.string_pkg.all;

entity row_readout is
  generic (
    beat_bytes : positive;
    lane_count : positive;
    -- The matcher's latency in cycles, and for each of its outputs whether an empty row matches.
    latency           : natural;
    empty_row_matches : std_ulogic_vector
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;
    -- Set for 64-bit offsets, with which only the even lanes are rows.
    wide_offsets : in    std_ulogic;

    in_valid : in    std_ulogic;
    in_ready : out   std_ulogic;
    in_ends  : in    row_ends_t(
      rows(lane_count - 1 downto 0),
      ending(lane_count - 1 downto 0),
      stops(0 to lane_count - 1)(stop_bits(beat_bytes) - 1 downto 0),
      empty(lane_count - 1 downto 0));

    -- Drives the matcher's in_valid. matched is the matcher's out_matched.
    matcher_valid : out   std_ulogic;
    matched       : in    std_ulogic_vector(empty_row_matches'length * beat_bytes - 1 downto 0);

    out_valid   : out   std_ulogic;
    out_ready   : in    std_ulogic;
    out_matches : out   vector_array(empty_row_matches'range)(row_word_t'range);
    -- The mask of the bits that are rows. All bits are set except in the last word.
    out_rows : out   row_word_t;
    out_last : out   std_ulogic
  );
end entity row_readout;

architecture rtl of row_readout is

  subtype ends_t is row_ends_t(
    rows(lane_count - 1 downto 0),
    ending(lane_count - 1 downto 0),
    stops(0 to lane_count - 1)(stop_bits(beat_bytes) - 1 downto 0),
    empty(lane_count - 1 downto 0));

  constant output_count : positive := empty_row_matches'length;
  constant lane_bits    : positive := log2_ceil(lane_count + 1);
  constant slack        : positive := latency + 4;

  subtype lane_mask_t is std_ulogic_vector(lane_count - 1 downto 0);

  -- The results of a group of rows. The outputs of one row are adjacent.
  subtype results_t is std_ulogic_vector(output_count * lane_count - 1 downto 0);

  -- Returns the index of the bit that is set in edge_mask, or 0 if none is set.
  function encode_one_hot (
    edge_mask : std_ulogic_vector(lane_count downto 0)
  ) return unsigned is
    variable lane : unsigned(lane_bits - 1 downto 0);
  begin
    lane := (others => '0');
    for edge_index in edge_mask'range loop
      lane := lane or (to_unsigned(edge_index, lane_bits) and edge_mask(edge_index));
    end loop;
    return lane;
  end function encode_one_hot;

  signal accepted : std_ulogic_vector(0 to latency);
  signal row_ends : ends_t;
  signal tails    : vector_array(empty_row_matches'range)(0 downto 0) := (others => "0");

  signal sampled        : results_t;
  signal sampled_ending : lane_mask_t;
  signal sampled_rows   : lane_mask_t;
  signal sampled_done   : std_ulogic;
  signal sampled_last   : std_ulogic;

  signal gathered       : results_t;
  signal gathered_first : unsigned(lane_bits - 1 downto 0) := (others => '0');
  signal gathered_stop  : unsigned(lane_bits - 1 downto 0) := (others => '0');
  signal gathered_done  : std_ulogic;
  signal gathered_last  : std_ulogic;

  -- A FIFO entry, from the top bit: the last flag, the row count, the first lane, and the results.
  signal entry         : std_ulogic_vector(2 * lane_bits + results_t'length downto 0);
  signal entry_valid   : std_ulogic;
  signal fetched       : std_ulogic_vector(entry'range);
  signal fetched_valid : std_ulogic;
  signal queued        : std_ulogic_vector(entry'range);
  signal queued_valid  : std_ulogic;
  signal queued_ready  : std_ulogic;
  signal queued_first  : natural range 0 to lane_count;
  signal queued_count  : natural range 0 to lane_count;
  signal word          : std_ulogic_vector(output_count * word_rows - 1 downto 0);

begin

  accepted(0)   <= in_valid and in_ready;
  matcher_valid <= accepted(0) and in_ends.beat_done;

  ends_delay : block is
    type ends_array is array (natural range <>) of ends_t;

    signal stages : ends_array(0 to latency);
  begin
    stages(0) <= in_ends;
    row_ends  <= stages(latency);

    each_stage : for stage in 1 to latency generate
      shift_stage : process (clk) is
      begin
        if rising_edge(clk) then
          stages(stage) <= stages(stage - 1);
          accepted(stage) <= accepted(stage - 1) and not reset;
        end if;
      end process shift_stage;
    end generate each_stage;
  end block ends_delay;

  sample_results : process (clk) is
    variable match_stream : std_ulogic_vector(beat_bytes - 1 downto 0);
    variable last_bytes   : unsigned(beat_bytes - 1 downto 0);
  begin
    if rising_edge(clk) then
      for index in empty_row_matches'range loop
        match_stream := matched((index + 1) * beat_bytes - 1 downto index * beat_bytes);
        last_bytes := unsigned(delay_stream(match_stream, tails(index), 1));
        for lane in 0 to lane_count - 1 loop
          sampled(lane * output_count + index) <= empty_row_matches(index) when row_ends.empty(lane) = '1' else
                                                  shift_right(last_bytes, modulo(row_ends.stops(lane), beat_bytes))(0);
        end loop;
        if accepted(latency) = '1' and row_ends.beat_done = '1' then
          tails(index) <= update_tail(match_stream, tails(index));
        end if;
      end loop;
      sampled_ending <= row_ends.ending and accepted(latency);
      sampled_rows <= row_ends.rows and accepted(latency);
      sampled_done <= row_ends.group_done and accepted(latency) and not reset;
      sampled_last <= row_ends.last;

      -- With wide_offsets, the even lanes are compacted.
      if wide_offsets = '1' then
        sampled_rows <= (others => '0');
        sampled_rows(divide_ceil(lane_count, 2) - 1 downto 0) <= select_lanes(row_ends.rows, 2, 0) and
                                                                 accepted(latency);
      end if;
    end if;
  end process sample_results;

  gather_results : process (clk) is
    variable edge_mask : std_ulogic_vector(lane_count downto 0);
  begin
    if rising_edge(clk) then
      for lane in 0 to lane_count - 1 loop
        if sampled_ending(lane) = '1' then
          gathered((lane + 1) * output_count - 1 downto lane * output_count) <= sampled((lane + 1) * output_count - 1
                                                                                        downto lane * output_count);
        end if;
      end loop;
      edge_mask := '0' & sampled_rows;
      gathered_first <= encode_one_hot(edge_mask and not (edge_mask sll 1));
      gathered_stop <= encode_one_hot((edge_mask sll 1) and not edge_mask);
      gathered_done <= sampled_done and not reset;
      gathered_last <= sampled_last;

      entry <= gathered_last & std_ulogic_vector(gathered_stop - gathered_first) &
               std_ulogic_vector(gathered_first) & gathered;
      if wide_offsets = '1' then
        for lane in 1 to lane_count / 2 - 1 loop
          entry((lane + 1) * output_count - 1 downto lane * output_count) <= element(gathered, 2 * lane, output_count);
        end loop;
      end if;
      entry_valid <= gathered_done and not reset;
    end if;
  end process gather_results;

  result_fifo : entity work.stream_fifo
    generic map (
      width => entry'length, depth => 2 ** log2_ceil(2 * slack + 2), slack => slack
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => entry_valid,
      in_data   => entry,
      has_room  => in_ready,
      out_valid => fetched_valid,
      out_ready => queued_ready,
      out_data  => fetched
    );

  -- Registers the block RAM's output, whose clock-to-output delay is too long for the packer.
  register_entry : process (clk) is
  begin
    if rising_edge(clk) then
      if queued_ready = '1' then
        queued_valid <= fetched_valid;
        queued <= fetched;
      end if;
      if reset = '1' then
        queued_valid <= '0';
      end if;
    end if;
  end process register_entry;

  queued_first <= to_integer(unsigned(queued(results_t'length + lane_bits - 1 downto results_t'length)));
  queued_count <= to_integer(unsigned(queued(queued'high - 1 downto results_t'length + lane_bits)));

  packer : entity work.stream_packer
    generic map (
      element_bits => output_count, in_lanes => lane_count, out_lanes => word_rows
    )
    port map (
      clk        => clk,
      reset      => reset,
      in_valid   => queued_valid,
      in_ready   => queued_ready,
      in_data    => queued(results_t'range),
      in_first   => queued_first,
      in_count   => queued_count,
      in_last    => queued(queued'high),
      out_valid  => out_valid,
      out_ready  => out_ready,
      out_data   => word,
      out_filled => out_rows,
      out_last   => out_last
    );

  each_output : for index in empty_row_matches'range generate
    out_matches(index) <= select_lanes(word, output_count, index);
  end generate each_output;

end architecture rtl;
