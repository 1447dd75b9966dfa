-- The stream component that converts offsets to the lengths of lists or strings, and controls the stream of
-- their items. Offsets must be less than 2 ** 31, for any offset_bits.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.field_pkg.all;

entity length_reader is
  generic (
    bus_bits    : positive;
    offset_bits : positive;
    lane_count  : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    arrow_buffer : in    buffer_t;
    command      : in    range_t;
    -- Set by a command that is out of range, or by decreasing offsets.
    rejected : out   std_ulogic;

    -- Port 0 reads all offsets, and port 1 reads the first and the last offset.
    request        : out   burst_array(0 to 1);
    request_ready  : in    std_ulogic_vector(0 to 1);
    response_valid : in    std_ulogic_vector(0 to 1);
    response_data  : in    std_ulogic_vector(bus_bits - 1 downto 0);

    available    : out   std_ulogic;
    read_control : in    read_control_t;
    out_data     : out   std_ulogic_vector(32 * lane_count - 1 downto 0);

    -- The range of all items of the command, and one packet per list.
    items        : out   range_t;
    packet       : out   packet_t;
    packet_ready : in    std_ulogic
  );
end entity length_reader;

architecture rtl of length_reader is

  constant offset_units : positive := offset_bits / get_unit_bits(offset_bits, bus_bits);

  -- Not issued for an empty range: the stream would not wait for the reads, so none may start.
  signal list_range   : range_t;
  signal offset_range : range_t;

  signal offsets_valid : std_ulogic;
  signal offsets_ready : std_ulogic;
  signal offsets       : std_ulogic_vector(lane_count * offset_bits - 1 downto 0);
  signal offsets_first : natural range 0 to lane_count * offset_units;
  signal offsets_last  : std_ulogic;

  signal last_offset : unsigned(offset_bits - 1 downto 0) := (others => '0');
  signal started     : std_ulogic;

  -- Each length is in the lane of its end offset. Its top bit marks an invalid length.
  signal lengths_valid : std_ulogic;
  signal lengths_ready : std_ulogic;
  signal lengths       : std_ulogic_vector(out_data'range);
  signal lengths_first : natural range 0 to lane_count;
  signal lengths_last  : std_ulogic;

  signal has_lengths    : std_ulogic;
  signal has_bounds     : std_ulogic;
  signal has_capacity   : std_ulogic;
  signal consumed_lanes : std_ulogic_vector(lane_count - 1 downto 0);
  signal error_flags    : std_ulogic_vector(0 to 2);

begin

  offsets_ready <= lengths_ready or not lengths_valid;
  available     <= has_lengths and has_bounds and has_capacity;
  rejected      <= or error_flags;

  subtract_offsets : process (clk) is
    variable previous_offset : unsigned(last_offset'range);
    variable offset          : unsigned(last_offset'range);
    variable length          : unsigned(last_offset'range);
    variable is_invalid      : std_ulogic;
  begin
    if rising_edge(clk) then
      list_range <= (command.valid and to_logic(command.first /= command.last), command.first, command.last);
      offset_range <= (command.valid and to_logic(command.first /= command.last), command.first, command.last + 1);

      if offsets_ready = '1' then
        previous_offset := last_offset;
        for lane in 0 to lane_count - 1 loop
          offset := unsigned(element(offsets, lane, offset_bits));
          length := offset - previous_offset;
          lengths(32 * lane + 30 downto 32 * lane) <= std_ulogic_vector(length(30 downto 0));
          lengths(32 * lane + 31) <= or length(length'high downto 31);
          previous_offset := offset;
        end loop;
        -- The first offset does not end a list.
        lengths_valid <= offsets_valid and (started or to_logic(offsets_first / offset_units < lane_count - 1));
        lengths_first <= 0 when started = '1' else minimum(offsets_first / offset_units + 1, lane_count);
        lengths_last <= offsets_last;
        if offsets_valid = '1' then
          last_offset <= previous_offset;
          started <= '1';
        end if;
      end if;

      consumed_lanes <= lanes_below(read_control.count, lane_count) and read_control.valid;
      is_invalid := '0';
      for lane in consumed_lanes'range loop
        is_invalid := is_invalid or (consumed_lanes(lane) and out_data(32 * lane + 31));
      end loop;
      error_flags(2) <= is_invalid;

      if reset = '1' then
        list_range.valid <= '0';
        offset_range.valid <= '0';
        lengths_valid <= '0';
        started <= '0';
        consumed_lanes <= (others => '0');
        error_flags(2) <= '0';
      end if;
    end if;
  end process subtract_offsets;

  reader : entity work.chunk_reader
    generic map (
      bus_bits => bus_bits, element_bits => offset_bits, chunk_units => lane_count * offset_units
    )
    port map (
      clk            => clk,
      reset          => reset,
      arrow_buffer   => arrow_buffer,
      command        => offset_range,
      rejected       => error_flags(0),
      request        => request(0),
      request_ready  => request_ready(0),
      response_valid => response_valid(0),
      response_data  => response_data,
      out_valid      => offsets_valid,
      out_ready      => offsets_ready,
      out_data       => offsets,
      out_first      => offsets_first,
      out_last       => offsets_last
    );

  bounds : entity work.offset_bounds
    generic map (
      bus_bits => bus_bits, offset_bits => offset_bits
    )
    port map (
      clk            => clk,
      reset          => reset,
      arrow_buffer   => arrow_buffer,
      command        => list_range,
      rejected       => error_flags(1),
      request        => request(1),
      request_ready  => request_ready(1),
      response_valid => response_valid(1),
      response_data  => response_data,
      items          => items,
      has_bounds     => has_bounds
    );

  window : entity work.element_window
    generic map (
      unit_bits => 32, element_units => 1, lane_count => lane_count, chunk_units => lane_count
    )
    port map (
      clk          => clk,
      reset        => reset,
      in_valid     => lengths_valid,
      in_ready     => lengths_ready,
      in_data      => lengths,
      in_first     => lengths_first,
      in_last      => lengths_last,
      available    => has_lengths,
      read_control => read_control,
      out_data     => out_data
    );

  queue : entity work.length_queue
    generic map (
      lane_count => lane_count
    )
    port map (
      clk          => clk,
      reset        => reset,
      has_capacity => has_capacity,
      read_control => read_control,
      lengths      => out_data,
      packet       => packet,
      packet_ready => packet_ready
    );

end architecture rtl;
