-- Reads a range of a buffer in chunks of chunk_units units. chunk_units is a power of two, and a chunk may be
-- wider than the bus. Requires a reset before each command.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.field_pkg.all;

entity chunk_reader is
  generic (
    bus_bits     : positive;
    element_bits : positive;
    chunk_units  : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    arrow_buffer : in    buffer_t;
    command      : in    range_t;
    -- Pulses for one cycle if the command's range is reversed or exceeds arrow_buffer.size.
    rejected : out   std_ulogic;

    request        : out   burst_t;
    request_ready  : in    std_ulogic;
    response_valid : in    std_ulogic;
    response_data  : in    std_ulogic_vector(bus_bits - 1 downto 0);

    out_valid : out   std_ulogic;
    out_ready : in    std_ulogic;
    out_data  : out   std_ulogic_vector(chunk_units * get_unit_bits(element_bits, bus_bits) - 1 downto 0);
    -- In the first chunk, the index of the range's first unit.
    out_first : out   natural range 0 to chunk_units;
    out_last  : out   std_ulogic
  );
end entity chunk_reader;

architecture rtl of chunk_reader is

  constant unit_bits  : positive := get_unit_bits(element_bits, bus_bits);
  constant lane_count : positive := minimum(chunk_units, bus_bits / unit_bits);
  -- Hides the read latency at the maximum output rate.
  constant fifo_beats : positive := maximum(2 * burst_beats, outstanding_beats * lane_count * unit_bits / bus_bits);

  signal unit_command : buffer_command_t;

  signal read_valid : std_ulogic;
  signal read_ready : std_ulogic;
  signal read_data  : std_ulogic_vector(lane_count * unit_bits - 1 downto 0);
  signal read_first : natural range 0 to lane_count;
  signal read_stop  : natural range 0 to lane_count;
  signal read_last  : std_ulogic;

begin

  check_range : process (clk) is
    variable is_in_bounds : std_ulogic;
  begin
    if rising_edge(clk) then
      is_in_bounds := to_logic(command.first <= command.last and command.last <= arrow_buffer.size);
      rejected <= command.valid and not is_in_bounds and not reset;
      unit_command.valid <= command.valid and is_in_bounds and not reset;
      unit_command.address <= arrow_buffer.address;
      unit_command.first <= scale_index(command.first, element_bits / unit_bits);
      unit_command.last <= scale_index(command.last, element_bits / unit_bits);
    end if;
  end process check_range;

  reader : entity work.buffer_reader
    generic map (
      bus_bits => bus_bits, element_bits => unit_bits, lane_count => lane_count, fifo_beats => fifo_beats
    )
    port map (
      clk            => clk,
      reset          => reset,
      command        => unit_command,
      command_ready  => open,
      unlock         => open,
      request        => request,
      request_ready  => request_ready,
      response_valid => response_valid,
      response_data  => response_data,
      out_valid      => read_valid,
      out_ready      => read_ready,
      out_data       => read_data,
      out_first      => read_first,
      out_stop       => read_stop,
      out_last       => read_last
    );

  single_beat : if lane_count = chunk_units generate
    out_valid  <= read_valid;
    read_ready <= out_ready;
    out_data   <= read_data;
    out_first  <= read_first;
    out_last   <= read_last;
  end generate single_beat;

  multiple_beats : if lane_count < chunk_units generate
    signal read_count : natural range 0 to lane_count;
  begin
    read_count <= maximum(read_stop - read_first, 0);
    out_first  <= 0;

    packer : entity work.stream_packer
      generic map (
        element_bits => unit_bits, in_lanes => lane_count, out_lanes => chunk_units
      )
      port map (
        clk        => clk,
        reset      => reset,
        in_valid   => read_valid,
        in_ready   => read_ready,
        in_data    => read_data,
        in_first   => read_first,
        in_count   => read_count,
        in_last    => read_last,
        out_valid  => out_valid,
        out_ready  => out_ready,
        out_data   => out_data,
        out_filled => open,
        out_last   => out_last
      );
  end generate multiple_beats;

end architecture rtl;
