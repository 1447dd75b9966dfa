-- The stream component that reads fixed-width values or a validity bitmap.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.field_pkg.all;

entity value_reader is
  generic (
    bus_bits     : positive;
    element_bits : positive;
    lane_count   : positive;
    -- Treats a buffer of size 0 as an absent bitmap: nothing is read, and every bit is set.
    is_validity : boolean := false
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    arrow_buffer : in    buffer_t;
    command      : in    range_t;
    rejected     : out   std_ulogic;

    request        : out   burst_t;
    request_ready  : in    std_ulogic;
    response_valid : in    std_ulogic;
    response_data  : in    std_ulogic_vector(bus_bits - 1 downto 0);

    -- Set when the next elements are buffered. out_data is valid one cycle after read_control.valid.
    available    : out   std_ulogic;
    read_control : in    read_control_t;
    out_data     : out   std_ulogic_vector(lane_count * element_bits - 1 downto 0)
  );
end entity value_reader;

architecture rtl of value_reader is

  constant unit_bits   : positive := get_unit_bits(element_bits, bus_bits);
  constant chunk_units : positive := 2 ** log2_ceil(lane_count * element_bits / unit_bits);

  signal is_absent     : std_ulogic;
  signal chunk_command : range_t;
  signal chunk_valid   : std_ulogic;
  signal chunk_ready   : std_ulogic;
  signal chunk         : std_ulogic_vector(chunk_units * unit_bits - 1 downto 0);
  signal chunk_first   : natural range 0 to chunk_units;
  signal chunk_last    : std_ulogic;
  signal has_elements  : std_ulogic;
  signal elements      : std_ulogic_vector(out_data'range);

begin

  is_absent     <= to_logic(is_validity) and is_zero(arrow_buffer.size) when rising_edge(clk);
  chunk_command <= (command.valid and not is_absent, command.first, command.last);
  available     <= has_elements or is_absent;
  out_data      <= elements or is_absent;

  reader : entity work.chunk_reader
    generic map (
      bus_bits => bus_bits, element_bits => element_bits, chunk_units => chunk_units
    )
    port map (
      clk            => clk,
      reset          => reset,
      arrow_buffer   => arrow_buffer,
      command        => chunk_command,
      rejected       => rejected,
      request        => request,
      request_ready  => request_ready,
      response_valid => response_valid,
      response_data  => response_data,
      out_valid      => chunk_valid,
      out_ready      => chunk_ready,
      out_data       => chunk,
      out_first      => chunk_first,
      out_last       => chunk_last
    );

  window : entity work.element_window
    generic map (
      unit_bits   => unit_bits, element_units => element_bits / unit_bits, lane_count => lane_count,
      chunk_units => chunk_units
    )
    port map (
      clk          => clk,
      reset        => reset,
      in_valid     => chunk_valid,
      in_ready     => chunk_ready,
      in_data      => chunk,
      in_first     => chunk_first,
      in_last      => chunk_last,
      available    => has_elements,
      read_control => read_control,
      out_data     => elements
    );

end architecture rtl;
