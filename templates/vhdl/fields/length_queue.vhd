-- Queues the list lengths of a stream's transfers, and passes them one at a time to the stream of items. The
-- kernel can thus consume lengths well before their items, or the items of a list before its length.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.field_pkg.all;

entity length_queue is
  generic (
    lane_count : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    has_capacity : out   std_ulogic;
    read_control : in    read_control_t;
    -- Valid one cycle after read_control.valid.
    lengths : in    std_ulogic_vector(32 * lane_count - 1 downto 0);

    packet       : out   packet_t;
    packet_ready : in    std_ulogic
  );
end entity length_queue;

architecture rtl of length_queue is

  subtype lane_t is unsigned(log2_ceil(lane_count) downto 0);

  signal push         : std_ulogic;
  signal delayed_push : std_ulogic;
  signal last_lane    : lane_t := (others => '0');

  signal queued_valid : std_ulogic;
  signal queued       : std_ulogic_vector(lane_t'length + lengths'high downto 0);
  signal lane         : lane_t := (others => '0');
  signal is_last      : std_ulogic;
  signal advance      : std_ulogic;

begin

  advance        <= packet_ready or not packet.valid;
  is_last        <= to_logic(lane_count = 1 or lane = unsigned(queued(queued'high downto lengths'length)));
  packet.pending <= push or delayed_push or queued_valid;

  transfer_fifo : entity work.stream_fifo
    generic map (
      width => queued'length, depth => 32, slack => 1
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => push,
      in_data   => std_ulogic_vector(last_lane) & lengths,
      has_room  => has_capacity,
      out_valid => queued_valid,
      out_ready => advance and is_last,
      out_data  => queued
    );

  emit_packets : process (clk) is
    variable lane_lengths : vector_array(0 to lane_count - 1)(word_t'range);
  begin
    if rising_edge(clk) then
      push <= read_control.valid;
      delayed_push <= push;
      last_lane <= resize(to_unsigned(read_control.count, 32) - 1, lane_t'length);

      if advance = '1' then
        packet.valid <= queued_valid;
      end if;
      if advance = '1' and queued_valid = '1' then
        for index in lane_lengths'range loop
          lane_lengths(index) := element(queued, index, 32);
        end loop;
        packet.length <= unsigned(lane_lengths(modulo(lane, lane_count)));
        lane <= (others => '0') when is_last = '1' else lane + 1;
      end if;

      if reset = '1' then
        push <= '0';
        delayed_push <= '0';
        packet.valid <= '0';
        lane <= (others => '0');
      end if;
    end if;
  end process emit_packets;

end architecture rtl;
