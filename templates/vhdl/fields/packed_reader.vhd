-- Reads a string field as the packed stream of string_pkg, which sustains the bus rate on short rows.
-- Requires a reset before each command.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.string_pkg.all;
  use work.field_pkg.all;

entity packed_reader is
  generic (
    bus_bits    : positive;
    offset_bits : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    offsets : in    buffer_t;
    values  : in    buffer_t;
    command : in    range_t;
    -- Set by a command that is out of range, or by invalid offsets.
    rejected : out   std_ulogic;
    idle     : out   std_ulogic;

    -- Port 0 reads the offsets, port 1 the values, and port 2 the first and the last offset.
    request        : out   burst_array(0 to 2);
    request_ready  : in    std_ulogic_vector(0 to 2);
    response_valid : in    std_ulogic_vector(0 to 2);
    response_data  : in    std_ulogic_vector(bus_bits - 1 downto 0);

    out_valid  : out   std_ulogic;
    out_ready  : in    std_ulogic;
    out_bytes  : out   std_ulogic_vector(bus_bits - 1 downto 0) := (others => '0');
    out_starts : out   std_ulogic_vector(bus_bits / 8 - 1 downto 0) := (others => '0');
    out_ends   : out   row_ends_t(
      rows(bus_bits / 32 - 1 downto 0),
      ending(bus_bits / 32 - 1 downto 0),
      stops(0 to bus_bits / 32 - 1)(stop_bits(bus_bits / 8) - 1 downto 0),
      empty(bus_bits / 32 - 1 downto 0))
  );
end entity packed_reader;

architecture rtl of packed_reader is

  subtype ends_t is row_ends_t(
    rows(bus_bits / 32 - 1 downto 0),
    ending(bus_bits / 32 - 1 downto 0),
    stops(0 to bus_bits / 32 - 1)(stop_bits(bus_bits / 8) - 1 downto 0),
    empty(bus_bits / 32 - 1 downto 0));

  signal byte_range  : range_t;
  signal column      : string_column_t;
  signal start       : std_ulogic;
  signal error_flags : std_ulogic_vector(0 to 2);

  signal read_valid  : std_ulogic;
  signal read_ready  : std_ulogic;
  signal read_bytes  : std_ulogic_vector(out_bytes'range);
  signal read_starts : std_ulogic_vector(out_starts'range);
  signal read_ends   : ends_t;

begin

  rejected   <= or error_flags;
  read_ready <= is_high(out_ready) or not out_valid;

  bounds : entity work.offset_bounds
    generic map (
      bus_bits => bus_bits, offset_bits => offset_bits
    )
    port map (
      clk            => clk,
      reset          => reset,
      arrow_buffer   => offsets,
      command        => command,
      rejected       => error_flags(0),
      request        => request(2),
      request_ready  => request_ready(2),
      response_valid => response_valid(2),
      response_data  => response_data,
      items          => byte_range,
      has_bounds     => open
    );

  reader : entity work.string_reader
    generic map (
      bus_bits => bus_bits, beat_bytes => bus_bits / 8, lane_count => bus_bits / 32
    )
    port map (
      clk            => clk,
      reset          => reset,
      command_valid  => start,
      command_ready  => open,
      first_row      => command.first,
      last_row       => command.last,
      column         => column,
      unlock         => open,
      failed         => error_flags(1),
      request        => request(0 to 1),
      request_ready  => request_ready(0 to 1),
      response_valid => response_valid(0 to 1),
      response_data  => response_data,
      out_valid      => read_valid,
      out_ready      => read_ready,
      out_bytes      => read_bytes,
      out_starts     => read_starts,
      out_ends       => read_ends
    );

  register_stream : process (clk) is
  begin
    if rising_edge(clk) then
      column <=
      (
        offsets.address,
        to_logic(offset_bits = 64),
        values.address + byte_range.first,
        byte_range.first,
        byte_range.last
      );
      start <= byte_range.valid and to_logic(byte_range.last <= values.size);
      error_flags(2) <= byte_range.valid and to_logic(byte_range.last > values.size);

      if read_ready = '1' then
        out_valid <= read_valid;
        out_bytes <= read_bytes;
        out_starts <= read_starts;
        out_ends <= read_ends;
        idle <= idle or (out_valid and out_ends.last);
      end if;

      if reset = '1' then
        start <= '0';
        error_flags(2) <= '0';
        out_valid <= '0';
        idle <= '0';
      end if;
    end if;
  end process register_stream;

end architecture rtl;
