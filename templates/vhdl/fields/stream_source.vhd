-- Splits packets into the transfers of a stream to the kernel, and makes the stream's components load them.
--
-- A packet starts in lane 0, and only its last transfer can be partial. An empty packet is one transfer
-- without dvalid.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.field_pkg.all;

entity stream_source is
  generic (
    lane_count : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    packet       : in    packet_t;
    packet_ready : out   std_ulogic;
    -- Set when every component has its next elements.
    available    : in    std_ulogic;
    read_control : out   read_control_t;
    idle         : out   std_ulogic;

    out_valid  : out   std_ulogic;
    out_ready  : in    std_ulogic;
    out_dvalid : out   std_ulogic;
    out_last   : out   std_ulogic;
    out_count  : out   std_ulogic_vector(log2_ceil(lane_count + 1) - 1 downto 0)
  );
end entity stream_source;

architecture rtl of stream_source is

  signal busy            : std_ulogic;
  signal remaining_count : index_t := (others => '0');
  signal count           : unsigned(out_count'range) := (others => '0');
  signal is_last         : std_ulogic;
  signal is_empty        : std_ulogic;
  signal advance         : std_ulogic;

begin

  advance      <= is_high(out_ready) or not out_valid;
  read_control <= (valid => busy and advance and available and not is_empty, count => to_integer(count));
  packet_ready <= not busy or (advance and is_last and (available or is_empty));
  idle         <= not (packet.pending or packet.valid or busy or out_valid);

  split_packets : process (clk) is
    variable unsent_count : index_t;
  begin
    if rising_edge(clk) then
      -- The element count from the next transfer to the end of the packet.
      unsent_count := packet.length when packet_ready = '1' else remaining_count;
      if packet_ready = '1' or read_control.valid = '1' then
        remaining_count <= unsent_count - lane_count;
        is_last <= to_logic(unsent_count <= lane_count);
        count <= resize(unsent_count, count'length) when unsent_count <= lane_count else
                 to_unsigned(lane_count, count'length);
      end if;
      if packet_ready = '1' then
        busy <= packet.valid;
        is_empty <= is_zero(packet.length);
      end if;

      if advance = '1' then
        out_valid <= busy and (available or is_empty);
        out_dvalid <= not is_empty;
        out_last <= is_last;
        out_count <= std_ulogic_vector(count);
      end if;

      if reset = '1' then
        busy <= '0';
        out_valid <= '0';
      end if;
    end if;
  end process split_packets;

end architecture rtl;
