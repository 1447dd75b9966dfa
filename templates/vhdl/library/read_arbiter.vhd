-- A round-robin arbiter for the AXI4 read channels. All bursts have the same ID, so they return in order. A
-- reader requests only as many beats as it can buffer, so the read data channel never stalls.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;

entity read_arbiter is
  generic (
    port_count : positive;
    bus_bits   : positive;
    -- The depth of owner_fifo, which limits the outstanding bursts. A power of two.
    most_bursts : positive := outstanding_beats / burst_beats
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    -- No burst is granted while halt is set. idle is set when no burst is outstanding.
    halt : in    std_ulogic;
    idle : out   std_ulogic;
    -- Pulses for one cycle per beat with an error response.
    failed : out   std_ulogic;

    request       : in    burst_array(0 to port_count - 1);
    request_ready : out   std_ulogic_vector(0 to port_count - 1);
    -- One-hot: the port that requested the beat in response_data.
    response_valid : out   std_ulogic_vector(0 to port_count - 1);
    response_data  : out   std_ulogic_vector(bus_bits - 1 downto 0);

    ar      : out   burst_t;
    arready : in    std_ulogic;
    rvalid  : in    std_ulogic;
    rdata   : in    std_ulogic_vector(bus_bits - 1 downto 0);
    rresp   : in    std_ulogic_vector(1 downto 0);
    rlast   : in    std_ulogic
  );
end entity read_arbiter;

architecture rtl of read_arbiter is

  -- One-hot, with one bit per port.
  signal selected_port  : std_ulogic_vector(0 to port_count - 1);
  signal response_owner : std_ulogic_vector(0 to port_count - 1);

  signal has_capacity    : std_ulogic;
  signal granted         : std_ulogic;
  signal has_outstanding : std_ulogic;
  signal beat_valid      : std_ulogic;
  signal burst_ends      : std_ulogic;

begin

  response_valid <= response_owner and beat_valid;
  idle           <= not ar.valid and not has_outstanding;

  address_arbiter : entity work.burst_arbiter
    generic map (
      port_count => port_count
    )
    port map (
      clk           => clk,
      reset         => reset,
      halt          => halt,
      has_capacity  => has_capacity,
      request       => request,
      request_ready => request_ready,
      granted       => granted,
      selected_port => selected_port,
      burst         => ar,
      burst_ready   => arready
    );

  owner_fifo : entity work.stream_fifo
    generic map (
      width => port_count, depth => most_bursts
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => granted,
      in_data   => selected_port,
      has_room  => has_capacity,
      out_valid => has_outstanding,
      out_ready => burst_ends,
      out_data  => response_owner
    );

  register_response : process (clk) is
  begin
    if rising_edge(clk) then
      beat_valid <= rvalid;
      burst_ends <= rvalid and rlast;
      failed <= rvalid and rresp(1);
      response_data <= rdata;

      if reset = '1' then
        beat_valid <= '0';
        burst_ends <= '0';
        failed <= '0';
      end if;
    end if;
  end process register_response;

end architecture rtl;
