-- The stream component that writes booleans or a validity bitmap.
--
-- The last byte of a command may be partial. Its bits are retained, and the next command rewrites that byte.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.field_pkg.all;

entity bit_writer is
  generic (
    bus_bits   : positive;
    lane_count : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    arrow_buffer  : in    buffer_t;
    write_control : in    write_control_t;
    in_data       : in    std_ulogic_vector(lane_count - 1 downto 0);
    state         : out   writer_state_t;

    request : out   write_request_t(wdata(bus_bits - 1 downto 0), wstrb(bus_bits / 8 - 1 downto 0));
    reply   : in    write_reply_t
  );
end entity bit_writer;

architecture rtl of bit_writer is

  constant byte_lanes : positive := divide_ceil(lane_count, 8);

  signal byte_buffer : buffer_t;

  -- The bits of a transfer, above the bits of the previous partial byte.
  signal bits_valid      : std_ulogic;
  signal bits            : std_ulogic_vector(8 * byte_lanes + 7 downto 0) := (others => '0');
  signal full_byte_count : natural range 0 to byte_lanes;
  signal byte_count      : natural range 0 to byte_lanes;
  signal bits_last       : std_ulogic;
  signal byte_control    : write_control_t;

begin

  byte_buffer  <= (arrow_buffer.address, shift_right(arrow_buffer.size + 7, 3));
  byte_control <=
  (
    write_control.start,
    bits_valid and state.ready,
    byte_count,
    bits_last,
    shift_right(write_control.total,
                 3)
  );

  pack_bits : process (clk) is
    variable bit_offset : natural range 0 to 7;
    variable bytes      : vector_array(0 to byte_lanes)(7 downto 0);
    variable merged     : unsigned(bits'range);
  begin
    if rising_edge(clk) then
      if state.ready = '1' then
        bits_valid <= write_control.valid;
      end if;
      if write_control.valid = '1' then
        bit_offset := modulo(write_control.total, 8);
        for index in bytes'range loop
          bytes(index) := element(bits, index, 8);
        end loop;
        merged := shift_left(resize(unsigned(in_data and lanes_below(write_control.count, lane_count)), merged'length),
                             bit_offset);
        merged(7 downto 0) := merged(7 downto 0) or unsigned(bytes(full_byte_count) and lanes_below(bit_offset, 8));
        bits <= std_ulogic_vector(merged);
        full_byte_count <= (bit_offset + write_control.count) / 8;
        byte_count <= boolean'pos(bit_offset /= 0) when write_control.last = '1' else
                      (bit_offset + write_control.count) / 8;
        bits_last <= write_control.last;
      end if;

      if reset = '1' then
        bits_valid <= '0';
      end if;
    end if;
  end process pack_bits;

  writer : entity work.value_writer
    generic map (
      bus_bits => bus_bits, element_bits => 8, lane_count => byte_lanes
    )
    port map (
      clk           => clk,
      reset         => reset,
      arrow_buffer  => byte_buffer,
      write_control => byte_control,
      in_data       => bits(8 * byte_lanes - 1 downto 0),
      state         => state,
      request       => request,
      reply         => reply
    );

end architecture rtl;
