-- Applies backpressure to a pipeline that never stalls: each packet reserves a FIFO entry for its result
-- when its last beat enters the pipeline.
--
-- The FIFO is deeper than the pipeline is long. If every entry is reserved, a result is therefore at the
-- output, and out_ready releases an entry in the same cycle. So in_ready is set whenever out_ready is.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;

entity axis_result_queue is
  generic (
    width : positive;
    -- The cycles from the transfer of a packet's last beat to the push of its result.
    latency : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    -- The handshake at the input of the pipeline.
    in_valid : in    std_ulogic;
    in_ready : out   std_ulogic;
    in_last  : in    std_ulogic;

    push   : in    std_ulogic;
    result : in    std_ulogic_vector(width - 1 downto 0);

    out_valid : out   std_ulogic;
    out_ready : in    std_ulogic;
    out_data  : out   std_ulogic_vector(width - 1 downto 0)
  );
end entity axis_result_queue;

architecture rtl of axis_result_queue is

  constant fifo_latency : positive := 2;
  constant address_bits : positive := maximum(5, log2_ceil(latency + fifo_latency + 1));

  -- The top bit is set if every entry is reserved.
  signal reserved_count : unsigned(address_bits downto 0) := (others => '0');
  signal fifo_valid     : std_ulogic;

begin

  in_ready  <= (out_ready or not reserved_count(address_bits)) and not reset;
  out_valid <= fifo_valid and not reset;

  fifo : entity work.stream_fifo
    generic map (
      width => width,
      depth => 2 ** address_bits
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => push,
      in_data   => result,
      out_valid => fifo_valid,
      out_ready => out_ready,
      out_data  => out_data
    );

  count_reservations : process (clk) is
    variable is_reserved : std_ulogic;
    variable is_released : std_ulogic;
  begin
    if rising_edge(clk) then
      is_reserved := in_valid and in_ready and in_last;
      is_released := fifo_valid and out_ready;
      if is_reserved = '1' and is_released = '0' then
        reserved_count <= reserved_count + 1;
      elsif is_reserved = '0' and is_released = '1' then
        reserved_count <= reserved_count - 1;
      end if;

      if reset = '1' then
        reserved_count <= (others => '0');
      end if;
    end if;
  end process count_reservations;

end architecture rtl;
