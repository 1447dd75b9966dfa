-- Reads rows of a string column as a packed stream (see string_pkg), one command at a time. The pipeline
-- advances only while out_ready is set, so out_ready must not depend on out_valid.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.string_pkg.all;

entity string_reader is
  generic (
    bus_bits : positive;
    -- Powers of two: the bytes per transfer, and the offset words per group. Neither may be wider than the
    -- bus.
    beat_bytes : positive;
    lane_count : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    -- Requests the rows first_row to last_row - 1. last_row must be less than 2 ** 30.
    command_valid : in    std_ulogic;
    command_ready : out   std_ulogic;
    first_row     : in    index_t;
    last_row      : in    index_t;
    column        : in    string_column_t;
    -- Pulses for one cycle when the command's buffers are no longer accessed.
    unlock : out   std_ulogic;
    -- Set by an invalid row range, or by offsets that decrease or are out of range. A reset is then required.
    failed : out   std_ulogic;

    -- Port 0 reads the offsets, and port 1 the values.
    request        : out   burst_array(0 to 1);
    request_ready  : in    std_ulogic_vector(0 to 1);
    response_valid : in    std_ulogic_vector(0 to 1);
    response_data  : in    std_ulogic_vector(bus_bits - 1 downto 0);

    out_valid : out   std_ulogic;
    out_ready : in    std_ulogic;
    out_bytes : out   std_ulogic_vector(8 * beat_bytes - 1 downto 0);
    -- Marks the first byte of each row.
    out_starts : out   std_ulogic_vector(beat_bytes - 1 downto 0);
    out_ends   : out   row_ends_t(
      rows(lane_count - 1 downto 0),
      ending(lane_count - 1 downto 0),
      stops(0 to lane_count - 1)(stop_bits(beat_bytes) - 1 downto 0),
      empty(lane_count - 1 downto 0))
  );
end entity string_reader;

architecture rtl of string_reader is

  type state_t is (idle, checking, streaming);

  signal state           : state_t;
  signal not_streaming   : std_ulogic;
  signal column_reg      : string_column_t := ((others => '0'), '0', (others => '0'), (others => '0'), (others => '0'));
  signal skew            : natural range 0 to beat_bytes;
  signal invalid_rows    : std_ulogic;
  signal invalid_command : std_ulogic;
  signal too_wide        : std_ulogic;
  signal out_of_order    : std_ulogic;
  signal value_bytes     : unsigned(index_t'length downto 0) := (others => '0');

  -- The index range of the offsets to read, including the start of the first row, and the same range in
  -- 32-bit words.
  signal first_offset_index : index_t;
  signal stop_offset_index  : index_t;
  signal first_word         : index_t;
  signal stop_word          : index_t;
  signal start_readers      : std_ulogic;

  signal offsets_command : buffer_command_t;
  signal words_valid     : std_ulogic;
  signal words_ready     : std_ulogic;
  signal words           : std_ulogic_vector(32 * lane_count - 1 downto 0);
  signal words_first     : natural range 0 to lane_count;
  signal words_stop      : natural range 0 to lane_count;
  signal words_last      : std_ulogic;

  signal group_valid        : std_ulogic;
  signal group_ready        : std_ulogic;
  signal group_positions    : unsigned_array(0 to lane_count - 1)(value_position_t'range);
  signal group_used         : std_ulogic_vector(lane_count - 1 downto 0);
  signal group_rows         : std_ulogic_vector(lane_count - 1 downto 0);
  signal group_end_position : value_position_t;
  signal group_last         : std_ulogic;

  signal ends_valid : std_ulogic;
  signal ends_ready : std_ulogic;

  signal values_command : buffer_command_t;
  signal values_valid   : std_ulogic;
  signal values_ready   : std_ulogic;
  signal values_last    : std_ulogic;
  -- Rows that end at the end of the last beat are reported with the following beat, which is never read.
  signal values_done : std_ulogic;

begin

  command_ready   <= to_logic(state = idle);
  invalid_command <= invalid_rows or value_bytes(value_bytes'high);

  offsets_command <= (start_readers, column_reg.offsets_address, first_word, stop_word);
  values_command  <= (start_readers, column_reg.values_address, (others => '0'), value_bytes(index_t'range));

  control : process (clk) is
  begin
    if rising_edge(clk) then
      start_readers <= '0';
      unlock <= '0';
      failed <= too_wide or out_of_order;

      if command_ready = '1' then
        column_reg <= column;
        invalid_rows <= to_logic(last_row < first_row or last_row(31 downto 30) /= 0);
        value_bytes <= ('0' & column.last_offset) - column.first_offset;
        skew <= modulo(column.values_address(index_t'range) - column.first_offset, beat_bytes);
      end if;
      first_offset_index <= first_row;
      stop_offset_index <= last_row + 1;
      first_word <= shift_left(first_offset_index, 1) when column_reg.wide_offsets = '1' else first_offset_index;
      stop_word <= shift_left(stop_offset_index, 1) when column_reg.wide_offsets = '1' else stop_offset_index;

      case state is
        when idle =>
          values_done <= '0';
          if command_valid = '1' then
            state <= checking;
          end if;

        when checking =>
          failed <= invalid_command;
          if invalid_command = '0' then
            start_readers <= '1';
            not_streaming <= '0';
            state <= streaming;
          end if;

        when streaming =>
          if values_valid = '1' and values_ready = '1' and values_last = '1' then
            values_done <= '1';
          end if;
          if out_valid = '1' and out_ready = '1' and out_ends.last = '1' then
            unlock <= '1';
            not_streaming <= '1';
            state <= idle;
          end if;
      end case;

      if reset = '1' then
        state <= idle;
        not_streaming <= '1';
        start_readers <= '0';
        unlock <= '0';
        failed <= '0';
      end if;
    end if;
  end process control;

  offsets_reader : entity work.buffer_reader
    generic map (
      bus_bits => bus_bits, element_bits => 32, lane_count => lane_count, fifo_beats => outstanding_beats / 2
    )
    port map (
      clk            => clk,
      reset          => not_streaming,
      command        => offsets_command,
      command_ready  => open,
      unlock         => open,
      request        => request(0),
      request_ready  => request_ready(0),
      response_valid => response_valid(0),
      response_data  => response_data,
      out_valid      => words_valid,
      out_ready      => words_ready,
      out_data       => words,
      out_first      => words_first,
      out_stop       => words_stop,
      out_last       => words_last
    );

  locator : entity work.offset_locator
    generic map (
      lane_count => lane_count, beat_bytes => beat_bytes
    )
    port map (
      clk              => clk,
      reset            => not_streaming,
      column           => column_reg,
      skew             => skew,
      failed           => too_wide,
      in_valid         => words_valid,
      in_ready         => words_ready,
      in_words         => words,
      in_first         => words_first,
      in_stop          => words_stop,
      in_last          => words_last,
      out_valid        => group_valid,
      out_ready        => group_ready,
      out_positions    => group_positions,
      out_used         => group_used,
      out_rows         => group_rows,
      out_end_position => group_end_position,
      out_last         => group_last
    );

  splitter : entity work.row_splitter
    generic map (
      lane_count => lane_count, beat_bytes => beat_bytes
    )
    port map (
      clk             => clk,
      reset           => not_streaming,
      column          => column_reg,
      skew            => skew,
      failed          => out_of_order,
      in_valid        => group_valid,
      in_ready        => group_ready,
      in_positions    => group_positions,
      in_used         => group_used,
      in_rows         => group_rows,
      in_end_position => group_end_position,
      in_last         => group_last,
      out_valid       => ends_valid,
      out_ready       => ends_ready,
      out_starts      => out_starts,
      out_ends        => out_ends
    );

  values_reader : entity work.buffer_reader
    generic map (
      bus_bits => bus_bits, element_bits => 8, lane_count => beat_bytes, fifo_beats => outstanding_beats
    )
    port map (
      clk            => clk,
      reset          => not_streaming,
      command        => values_command,
      command_ready  => open,
      unlock         => open,
      request        => request(1),
      request_ready  => request_ready(1),
      response_valid => response_valid(1),
      response_data  => response_data,
      out_valid      => values_valid,
      out_ready      => values_ready,
      out_data       => out_bytes,
      out_first      => open,
      out_stop       => open,
      out_last       => values_last
    );

  out_valid    <= ends_valid and (values_valid or values_done);
  ends_ready   <= out_ready and (values_valid or values_done);
  values_ready <= out_ready and ends_valid and out_ends.beat_done;

end architecture rtl;
