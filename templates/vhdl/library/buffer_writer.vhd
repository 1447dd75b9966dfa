-- Writes a stream of elements to a buffer, one command at a time.
--
-- The command's range is the buffer's capacity, and the stream may be shorter. A transfer that exceeds the
-- capacity is discarded, as are all later transfers. A burst starts only when all of its data is in the FIFO,
-- so the writer never stalls the bus.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;

entity buffer_writer is
  generic (
    bus_bits : positive;
    -- Powers of two. element_bits must be a multiple of 8, and lane_count * element_bits must not exceed
    -- bus_bits.
    element_bits : positive;
    lane_count   : positive;
    -- A power of two, at least 2 * burst_beats.
    fifo_beats : positive;
    -- Upper bound on the bursts that await a write response. A power of two, at least 8.
    most_bursts : positive := maximum(8, outstanding_beats / burst_beats);
    -- See stream_packer.
    full_rate : boolean := false
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    command       : in    buffer_command_t;
    command_ready : out   std_ulogic;
    -- Pulses for one cycle when the bus has acknowledged every write. overflowed (a transfer was discarded)
    -- and failed (a write response was an error) are valid in that cycle.
    unlock     : out   std_ulogic;
    overflowed : out   std_ulogic;
    failed     : out   std_ulogic;

    in_valid : in    std_ulogic;
    in_ready : out   std_ulogic;
    in_data  : in    std_ulogic_vector(lane_count * element_bits - 1 downto 0);
    -- The elements are in the lanes 0 to in_count - 1.
    in_count : in    natural range 0 to lane_count;
    in_last  : in    std_ulogic;

    aw      : out   burst_t;
    awready : in    std_ulogic;
    wvalid  : out   std_ulogic;
    wready  : in    std_ulogic;
    wdata   : out   std_ulogic_vector(bus_bits - 1 downto 0);
    wstrb   : out   std_ulogic_vector(bus_bits / 8 - 1 downto 0);
    wlast   : out   std_ulogic;
    bvalid  : in    std_ulogic;
    bresp   : in    std_ulogic_vector(1 downto 0)
  );
end entity buffer_writer;

architecture rtl of buffer_writer is

  constant element_shift : natural := log2_ceil(element_bits / 8);
  constant beat_shift    : natural := log2_ceil(bus_bits / 8);
  constant burst_shift   : natural := beat_shift + log2_ceil(burst_beats);
  constant beat_elements : positive := bus_bits / element_bits;

  -- The beat count of a burst minus 1, as in AWLEN.
  subtype length_t is std_ulogic_vector(log2_ceil(burst_beats) - 1 downto 0);

  type state_t is (idle, starting, streaming, draining);

  signal state      : state_t;
  signal address    : address_t := (others => '0');
  signal first_lane : natural range 0 to beat_elements;

  -- Counts elements from an offset, so that the first element that exceeds the capacity sets the top bit.
  signal fill_level  : unsigned(index_t'length downto 0) := (others => '0');
  signal accepting   : std_ulogic;
  signal input_valid : std_ulogic;
  signal input_ready : std_ulogic;
  signal input_data  : std_ulogic_vector(in_data'range);
  signal input_count : natural range 0 to lane_count;
  signal input_last  : std_ulogic;
  signal write_count : natural range 0 to lane_count;

  signal has_elements  : std_ulogic;
  signal not_streaming : std_ulogic;
  signal word_valid    : std_ulogic;
  signal word_ready    : std_ulogic;
  signal word_filled   : std_ulogic_vector(beat_elements - 1 downto 0);
  signal word_last     : std_ulogic;
  -- The lanes of the next word that precede the start of the buffer.
  signal skip_mask : std_ulogic_vector(word_filled'range);
  -- The data of a word in the low bits, and one strobe per element in the high bits.
  signal word      : std_ulogic_vector(beat_elements + bus_bits - 1 downto 0);
  signal word_push : std_ulogic;

  signal beat_index        : unsigned(length_t'range) := (others => '0');
  signal burst_beat_count  : unsigned(length_t'range) := (others => '0');
  signal burst_complete    : std_ulogic;
  signal complete_length   : length_t;
  signal outstanding_count : unsigned(log2_ceil(most_bursts) downto 0);
  signal has_capacity      : std_ulogic;

  signal address_length    : length_t;
  signal data_length       : length_t;
  signal data_length_valid : std_ulogic;
  signal beat_valid        : std_ulogic;
  signal beat_ready        : std_ulogic;
  signal beat              : std_ulogic_vector(word'range);
  signal sending           : std_ulogic;
  signal remaining_beats   : unsigned(length_t'range) := (others => '0');
  signal next_burst        : std_ulogic;

begin

  first_lane  <= modulo(shift_right(address, element_shift), beat_elements);
  overflowed  <= fill_level(fill_level'high);
  in_ready    <= accepting and input_ready;
  write_count <= 0 when overflowed = '1' else
                 input_count;

  control : process (clk) is
    variable augend : unsigned(fill_level'range);
    variable addend : index_t;
  begin
    if rising_edge(clk) then
      if input_ready = '1' then
        input_valid <= in_valid and accepting;
        input_data <= in_data;
        input_count <= in_count;
        input_last <= in_last;
        has_elements <= has_elements or (input_valid and to_logic(write_count /= 0));
      end if;
      if in_valid = '1' and in_ready = '1' then
        accepting <= not in_last;
      end if;

      if command_ready = '1' then
        address <= command.address + shift_left(resize(command.first, address'length), element_shift);
      elsif aw.valid = '1' and awready = '1' then
        address <= shift_left(shift_right(address, burst_shift) + 1, burst_shift);
      end if;

      -- The initial load is also an addition, so that one LUT per bit implements both operations.
      augend := '0' & not command.last when command_ready = '1' else fill_level;
      addend := command.first when command_ready = '1' else to_unsigned(in_count, addend'length);
      if command_ready = '1' or (in_valid = '1' and in_ready = '1' and overflowed = '0') then
        fill_level <= augend + addend;
      end if;
      failed <= failed or (bvalid and bresp(1));
      unlock <= '0';

      case state is
        when idle =>
          if command.valid = '1' then
            failed <= '0';
            has_elements <= '0';
            command_ready <= '0';
            state <= starting;
          end if;

        when starting =>
          accepting <= '1';
          not_streaming <= '0';
          state <= streaming;

        when streaming =>
          if word_valid = '1' and word_ready = '1' and word_last = '1' then
            not_streaming <= '1';
            state <= draining;
          end if;

        when draining =>
          if outstanding_count = 0 and burst_complete = '0' then
            unlock <= '1';
            command_ready <= '1';
            state <= idle;
          end if;
      end case;

      if reset = '1' then
        state <= idle;
        command_ready <= '1';
        not_streaming <= '1';
        accepting <= '0';
        input_valid <= '0';
        unlock <= '0';
      end if;
    end if;
  end process control;

  packer : entity work.stream_packer
    generic map (
      element_bits => element_bits, in_lanes => lane_count, out_lanes => beat_elements, full_rate => full_rate
    )
    port map (
      clk        => clk,
      reset      => not_streaming,
      first_lane => first_lane,
      in_valid   => input_valid,
      in_ready   => input_ready,
      in_data    => input_data,
      in_count   => write_count,
      in_last    => input_last,
      out_valid  => word_valid,
      out_ready  => word_ready,
      out_data   => word(bus_bits - 1 downto 0),
      out_filled => word_filled,
      out_last   => word_last
    );

  word(word'high downto bus_bits) <= word_filled and not skip_mask;
  -- Only the last word can be empty, and its address may be outside the buffer.
  word_push <= word_valid and word_ready and word_filled(0) and has_elements;

  form_bursts : process (clk) is
  begin
    if rising_edge(clk) then
      word_ready <= has_capacity and to_logic(outstanding_count < most_bursts - 4);
      burst_complete <= '0';

      if word_push = '1' then
        skip_mask <= (others => '0');
        beat_index <= beat_index + 1;
        burst_beat_count <= burst_beat_count + 1;
        if word_last = '1' or beat_index = burst_beats - 1 then
          burst_complete <= '1';
          complete_length <= std_ulogic_vector(burst_beat_count);
          burst_beat_count <= (others => '0');
        end if;
      elsif word_valid = '1' and word_ready = '1' then
        burst_complete <= to_logic(burst_beat_count /= 0);
        complete_length <= std_ulogic_vector(burst_beat_count - 1);
      end if;

      if state = starting then
        skip_mask <= lanes_below(first_lane, beat_elements);
        beat_index <= address(beat_shift + length_t'high downto beat_shift);
        burst_beat_count <= (others => '0');
      end if;

      if burst_complete /= bvalid then
        outstanding_count <= outstanding_count + ((outstanding_count'high downto 1 => bvalid) & '1');
      end if;
      if next_burst = '1' then
        sending <= data_length_valid;
        remaining_beats <= unsigned(data_length);
        wlast <= to_logic(unsigned(data_length) = 0);
      elsif beat_valid = '1' and wready = '1' then
        remaining_beats <= remaining_beats - 1;
        wlast <= to_logic(remaining_beats = 1);
      end if;

      if reset = '1' then
        word_ready <= '0';
        burst_complete <= '0';
        outstanding_count <= (others => '0');
        sending <= '0';
      end if;
    end if;
  end process form_bursts;

  address_length_fifo : entity work.stream_fifo
    generic map (
      width => length_t'length, depth => most_bursts
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => burst_complete,
      in_data   => complete_length,
      has_room  => open,
      out_valid => aw.valid,
      out_ready => awready,
      out_data  => address_length
    );

  aw.address <= address(address'high downto beat_shift) & (beat_shift - 1 downto 0 => '0');
  aw.length  <= resize(unsigned(address_length), aw.length'length);

  data_length_fifo : entity work.stream_fifo
    generic map (
      width => length_t'length, depth => most_bursts
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => burst_complete,
      in_data   => complete_length,
      has_room  => open,
      out_valid => data_length_valid,
      out_ready => next_burst,
      out_data  => data_length
    );

  beat_fifo : entity work.stream_fifo
    generic map (
      width => word'length, depth => fifo_beats, slack => 1
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => word_push,
      in_data   => word,
      has_room  => has_capacity,
      out_valid => beat_valid,
      out_ready => beat_ready,
      out_data  => beat
    );

  wvalid     <= beat_valid and sending;
  wdata      <= beat(wdata'range);
  beat_ready <= wready and sending;
  next_burst <= not sending or (wready and beat_valid and wlast);

  byte_strobes : for byte_lane in wstrb'range generate
    wstrb(byte_lane) <= beat(bus_bits + byte_lane / (element_bits / 8));
  end generate byte_strobes;

end architecture rtl;
