-- The stream component that writes values whose width is a multiple of 8 bits. A transfer may be wider than
-- the bus.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.field_pkg.all;

entity value_writer is
  generic (
    bus_bits     : positive;
    element_bits : positive;
    lane_count   : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    arrow_buffer  : in    buffer_t;
    write_control : in    write_control_t;
    in_data       : in    std_ulogic_vector(lane_count * element_bits - 1 downto 0);
    state         : out   writer_state_t;

    request : out   write_request_t(wdata(bus_bits - 1 downto 0), wstrb(bus_bits / 8 - 1 downto 0));
    reply   : in    write_reply_t
  );
end entity value_writer;

architecture rtl of value_writer is

  constant unit_bits      : positive := get_unit_bits(element_bits, bus_bits);
  constant element_units  : positive := element_bits / unit_bits;
  constant transfer_units : positive := lane_count * element_units;
  constant segment_units  : positive := minimum(2 ** log2_ceil(transfer_units), bus_bits / unit_bits);
  constant segment_count  : positive := divide_ceil(transfer_units, segment_units);

  signal command       : buffer_command_t;
  signal command_ready : std_ulogic;
  signal unlock        : std_ulogic;
  signal overflowed    : std_ulogic;
  signal failed        : std_ulogic;

  -- The current transfer, which is sent in segments, least significant first.
  signal buffered_valid : std_ulogic;
  signal buffered_data  : std_ulogic_vector(segment_count * segment_units * unit_bits - 1 downto 0) := (others => '0');
  signal buffered_units : unsigned(log2_ceil(segment_count * segment_units + 1) - 1 downto 0) := (others => '0');
  signal buffered_last  : std_ulogic;

  signal is_final       : std_ulogic;
  signal segment_length : natural range 0 to segment_units;
  signal segment_ready  : std_ulogic;

begin

  is_final       <= to_logic(segment_count = 1 or buffered_units <= segment_units);
  segment_length <= to_integer(buffered_units) when buffered_units < segment_units else
                    segment_units;

  state.ready      <= not buffered_valid or (segment_ready and is_final);
  state.idle       <= command_ready and not command.valid;
  state.overflowed <= unlock and overflowed;
  state.failed     <= unlock and failed;

  buffer_transfer : process (clk) is
  begin
    if rising_edge(clk) then
      command <=
      (
        write_control.start,
        arrow_buffer.address,
        scale_index(write_control.total,
                     element_units),
        scale_index(arrow_buffer.size,
                     element_units)
      );

      if state.ready = '1' then
        buffered_valid <= write_control.valid;
        buffered_data(in_data'range) <= in_data;
        buffered_units <= resize(scale_index(to_unsigned(write_control.count, 32), element_units),
                                 buffered_units'length);
        buffered_last <= write_control.last;
      elsif segment_count > 1 and segment_ready = '1' then
        buffered_data <= buffered_data srl segment_units * unit_bits;
        buffered_units <= buffered_units - segment_units;
      end if;

      if reset = '1' then
        command.valid <= '0';
        buffered_valid <= '0';
      end if;
    end if;
  end process buffer_transfer;

  writer : entity work.buffer_writer
    generic map (
      bus_bits     => bus_bits,
      element_bits => unit_bits,
      lane_count   => segment_units,
      fifo_beats   => 2 * burst_beats * minimum(2, divide_ceil(4 * segment_units * unit_bits, bus_bits)),
      most_bursts  => max_write_bursts,
      full_rate    => segment_units > 1
    )
    port map (
      clk           => clk,
      reset         => reset,
      command       => command,
      command_ready => command_ready,
      unlock        => unlock,
      overflowed    => overflowed,
      failed        => failed,
      in_valid      => buffered_valid,
      in_ready      => segment_ready,
      in_data       => buffered_data(segment_units * unit_bits - 1 downto 0),
      in_count      => segment_length,
      in_last       => buffered_last,
      aw            => request.aw,
      awready       => reply.awready,
      wvalid        => request.wvalid,
      wready        => reply.wready,
      wdata         => request.wdata,
      wstrb         => request.wstrb,
      wlast         => request.wlast,
      bvalid        => reply.bvalid,
      bresp         => reply.bresp
    );

end architecture rtl;
