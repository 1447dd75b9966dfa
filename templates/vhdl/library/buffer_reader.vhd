-- Streams a range of a buffer's elements from memory, one command at a time.
--
-- The reader fetches full aligned beats and reports which lanes of each transfer are in the range, so every
-- address runs at the full rate without a shifter. An empty range produces one empty transfer.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;

entity buffer_reader is
  generic (
    bus_bits : positive;
    -- Powers of two. lane_count * element_bits must not exceed bus_bits.
    element_bits : positive;
    lane_count   : positive;
    -- A power of two, at least 2 * burst_beats. Limits the outstanding beats, and thus the memory latency
    -- that the reader hides.
    fifo_beats : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    command       : in    buffer_command_t;
    command_ready : out   std_ulogic;
    -- Pulses for one cycle when the command's buffer is no longer accessed.
    unlock : out   std_ulogic;

    -- Burst requests to a read_arbiter, and the returned beats.
    request        : out   burst_t;
    request_ready  : in    std_ulogic;
    response_valid : in    std_ulogic;
    response_data  : in    std_ulogic_vector(bus_bits - 1 downto 0);

    out_valid : out   std_ulogic;
    out_ready : in    std_ulogic;
    out_data  : out   std_ulogic_vector(lane_count * element_bits - 1 downto 0) := (others => '0');
    -- The lanes out_first to out_stop - 1 are in the range.
    out_first : out   natural range 0 to lane_count;
    out_stop  : out   natural range 0 to lane_count;
    out_last  : out   std_ulogic
  );
end entity buffer_reader;

architecture rtl of buffer_reader is

  constant beat_shift      : natural := log2_ceil(bus_bits / 8);
  constant burst_shift     : natural := beat_shift + log2_ceil(burst_beats);
  constant beat_elements   : positive := bus_bits / element_bits;
  constant burst_elements  : positive := beat_elements * burst_beats;
  constant beat_transfers  : positive := beat_elements / lane_count;
  constant burst_transfers : positive := beat_transfers * burst_beats;
  constant fifo_bursts     : positive := fifo_beats / burst_beats;

  -- An element index, relative to the burst boundary at or below the buffer's address.
  subtype position_t is unsigned(index_t'length downto 0);

  subtype burst_bits is natural range position_t'high downto log2_ceil(burst_elements);

  -- The low bits of a transfer index, sufficient to distinguish all transfers that can be outstanding.
  subtype transfer_index_t is unsigned(log2_ceil(2 * fifo_bursts * burst_transfers) - 1 downto 0);

  subtype beat_index_t is unsigned(log2_ceil(burst_beats) - 1 downto 0);

  function get_beat_index (
    position : position_t
  ) return beat_index_t is
  begin
    return resize(shift_right(position, log2_ceil(beat_elements)), beat_index_t'length);
  end function get_beat_index;

  function get_transfer_index (
    position : position_t
  ) return transfer_index_t is
  begin
    return resize(shift_right(position, log2_ceil(lane_count)), transfer_index_t'length);
  end function get_transfer_index;

  function is_last_in_beat (
    transfer_index : transfer_index_t
  ) return std_ulogic is
  begin
    return to_logic(modulo(transfer_index, beat_transfers) = beat_transfers - 1);
  end function is_last_in_beat;

  type request_state_t is (idle, locating, awaiting_capacity, addressing, comparing, sizing, requesting, finished);

  signal state          : request_state_t;
  signal base_address   : unsigned(address_t'high downto burst_shift) := (others => '0');
  signal is_empty       : std_ulogic;
  signal first_position : position_t := (others => '0');
  signal last_index     : index_t := (others => '0');
  signal final_skew     : natural range 0 to 2 * burst_elements - 1;
  -- The position of the final element plus burst_elements. The bias avoids a subtraction, which saves one LUT
  -- per bit.
  signal biased_final : position_t := (others => '0');

  -- The index of the burst to request. From the state comparing onward, the index of the following burst.
  signal burst_index         : unsigned(burst_bits) := (others => '0');
  signal burst_address       : unsigned(base_address'range) := (others => '0');
  signal first_beat          : beat_index_t := (others => '0');
  signal burst_length        : beat_index_t := (others => '0');
  signal is_final_burst      : std_ulogic;
  signal fifo_fully_reserved : std_ulogic;

  signal beat_valid : std_ulogic;
  signal beat_ready : std_ulogic;
  signal beat_data  : std_ulogic_vector(response_data'range);

  signal all_requested        : std_ulogic;
  signal streaming            : std_ulogic;
  signal is_first             : std_ulogic;
  signal is_final             : std_ulogic;
  signal transfer_index       : transfer_index_t := (others => '0');
  signal next_transfer_index  : transfer_index_t := (others => '0');
  signal final_transfer_index : transfer_index_t := (others => '0');
  signal ends_beat            : std_ulogic;
  signal sending              : std_ulogic;

begin

  command_ready   <= to_logic(state = idle);
  request.address <= burst_address & first_beat & (beat_shift - 1 downto 0 => '0');
  request.length  <= resize(burst_length, request.length'length);

  -- FIFO capacity is reserved in full bursts, starting with the burst that is being sent.
  fifo_fully_reserved <= to_logic(modulo(burst_index, 2 * fifo_bursts) =
                                  modulo(shift_right(transfer_index, log2_ceil(burst_transfers)) xor
                                          to_unsigned(fifo_bursts, transfer_index'length), 2 * fifo_bursts));

  issue_requests : process (clk) is
    variable skew            : natural range 0 to burst_elements - 1;
    variable remaining_beats : unsigned(beat_index_t'length downto 0);
  begin
    if rising_edge(clk) then
      biased_final <= ('0' & last_index) + final_skew;
      if state = idle then
        skew := modulo(shift_right(command.address & "000", log2_ceil(element_bits)), burst_elements);
        base_address <= command.address(base_address'range);
        first_position <= ('0' & command.first) + skew;
        last_index <= command.last;
        final_skew <= skew + burst_elements - 1;
        is_empty <= to_logic(command.last <= command.first);
      end if;

      if state = locating then
        burst_index <= first_position(burst_bits);
        first_beat <= get_beat_index(first_position);
      elsif state = addressing then
        burst_index <= burst_index + 1;
      elsif request.valid = '1' and request_ready = '1' then
        first_beat <= (others => '0');
      end if;

      if state = addressing then
        burst_address <= base_address + resize(burst_index, base_address'length);
      end if;
      is_final_burst <= equals(burst_index, biased_final(burst_bits));
      if state = sizing then
        -- The difference is never negative. Testing its sign lets the prover show that no burst crosses a
        -- boundary.
        remaining_beats := ('0' & get_beat_index(biased_final)) - first_beat;
        burst_length <= remaining_beats(beat_index_t'range)
                        when is_final_burst = '1' and remaining_beats(remaining_beats'high) = '0' else
                        not first_beat;
      end if;

      case state is
        when idle =>
          state <= locating when command.valid = '1' else idle;

        when locating =>
          state <= finished when is_empty = '1' else addressing;

        when awaiting_capacity =>
          state <= awaiting_capacity when fifo_fully_reserved = '1' else addressing;

        when addressing =>
          state <= comparing;

        when comparing =>
          state <= sizing;

        when sizing =>
          state <= requesting;

        when requesting =>
          if request_ready = '1' then
            state <= finished when is_final_burst = '1' else awaiting_capacity;
          end if;

        when finished =>
          state <= idle when unlock = '1' else finished;
      end case;

      request.valid <= to_logic(state = sizing) or (request.valid and not request_ready);

      if reset = '1' then
        state <= idle;
        request.valid <= '0';
      end if;
    end if;
  end process issue_requests;

  beat_fifo : entity work.stream_fifo
    generic map (
      width => bus_bits, depth => fifo_beats
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => response_valid,
      in_data   => response_data,
      has_room  => open,
      out_valid => beat_valid,
      out_ready => beat_ready,
      out_data  => beat_data
    );

  sending <= streaming and (beat_valid or is_empty) and (out_ready or not out_valid);

  beat_ready          <= (out_ready or not out_valid) and (is_final or ends_beat);
  next_transfer_index <= transfer_index + 1;

  send_transfers : process (clk) is
    variable transfers : vector_array(0 to beat_transfers - 1)(out_data'range);
  begin
    if rising_edge(clk) then
      if out_ready = '1' or out_valid = '0' then
        for index in transfers'range loop
          transfers(index) := element(beat_data, index, out_data'length);
        end loop;
        if beat_valid = '1' then
          out_data <= transfers(modulo(transfer_index, beat_transfers));
        end if;
        out_first <= modulo(first_position, lane_count) when is_first = '1' and is_empty = '0' else 0;
        out_stop <= 0 when is_empty = '1' else modulo(biased_final, lane_count) + 1 when is_final = '1' else lane_count;
        out_last <= is_final;
        out_valid <= sending;
      end if;

      final_transfer_index <= get_transfer_index(biased_final) - burst_transfers;
      all_requested <= to_logic(state = finished);
      if state = locating then
        streaming <= '1';
        is_first <= '1';
        is_final <= is_empty;
        transfer_index <= get_transfer_index(first_position);
        ends_beat <= is_last_in_beat(get_transfer_index(first_position));
      elsif sending = '1' then
        streaming <= not is_final;
        is_first <= '0';
        is_final <= all_requested and to_logic(next_transfer_index = final_transfer_index);
        transfer_index <= next_transfer_index;
        ends_beat <= is_last_in_beat(next_transfer_index);
      elsif all_requested = '1' and transfer_index = final_transfer_index then
        is_final <= '1';
      end if;
      unlock <= sending and is_final;

      if reset = '1' then
        streaming <= '0';
        out_valid <= '0';
        unlock <= '0';
      end if;
    end if;
  end process send_transfers;

end architecture rtl;
