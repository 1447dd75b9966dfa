-- A round-robin arbiter for the AXI4 write channels. All bursts have the same ID, so their responses arrive
-- in order. A writer requests a burst only when it has all of the burst's data, so no writer stalls another.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.field_pkg.all;

entity write_arbiter is
  generic (
    port_count : positive;
    bus_bits   : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    requests : in    write_request_array(0 to port_count - 1)(
      wdata(bus_bits - 1 downto 0),
      wstrb(bus_bits / 8 - 1 downto 0));
    replies  : out   write_reply_array(0 to port_count - 1);

    aw      : out   burst_t;
    awready : in    std_ulogic;
    wvalid  : out   std_ulogic;
    wready  : in    std_ulogic;
    wdata   : out   std_ulogic_vector(bus_bits - 1 downto 0);
    wstrb   : out   std_ulogic_vector(bus_bits / 8 - 1 downto 0);
    wlast   : out   std_ulogic;
    bvalid  : in    std_ulogic;
    bresp   : in    std_ulogic_vector(1 downto 0)
  );
end entity write_arbiter;

architecture rtl of write_arbiter is

  signal bursts       : burst_array(requests'range);
  signal accepted     : std_ulogic_vector(requests'range);
  signal granted      : std_ulogic;
  signal has_capacity : std_ulogic;

  -- One-hot, with one bit per port: the owners of the granted burst, of the next data beat, and of the next
  -- response.
  signal selected_port  : std_ulogic_vector(requests'range);
  signal data_owner     : std_ulogic_vector(requests'range);
  signal response_owner : std_ulogic_vector(requests'range);

  signal has_data_owner : std_ulogic;
  signal advance        : std_ulogic;
  signal beat_valid     : std_ulogic;
  signal beat_last      : std_ulogic;
  signal response_valid : std_ulogic;
  signal response_code  : std_ulogic_vector(bresp'range);

begin

  advance <= wready or not wvalid;

  each_port : for index in requests'range generate
    bursts(index)  <= requests(index).aw;
    replies(index) <=
    (
      accepted(index),
      data_owner(index) and has_data_owner and advance,
      response_owner(index) and response_valid,
      response_code
    );
  end generate each_port;

  address_arbiter : entity work.burst_arbiter
    generic map (
      port_count => port_count
    )
    port map (
      clk           => clk,
      reset         => reset,
      has_capacity  => has_capacity,
      request       => bursts,
      request_ready => accepted,
      granted       => granted,
      selected_port => selected_port,
      burst         => aw,
      burst_ready   => awready
    );

  data_owner_fifo : entity work.stream_fifo
    generic map (
      width => port_count, depth => max_write_bursts
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => granted,
      in_data   => selected_port,
      has_room  => open,
      out_valid => has_data_owner,
      out_ready => advance and beat_valid and beat_last,
      out_data  => data_owner
    );

  response_owner_fifo : entity work.stream_fifo
    generic map (
      width => port_count, depth => max_write_bursts
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => granted,
      in_data   => selected_port,
      has_room  => has_capacity,
      out_valid => open,
      out_ready => response_valid,
      out_data  => response_owner
    );

  select_beat : process (all) is
    variable valid : std_ulogic;
    variable last  : std_ulogic;
  begin
    valid := '0';
    last := '0';
    for index in requests'range loop
      valid := valid or (requests(index).wvalid and data_owner(index));
      last := last or (requests(index).wlast and data_owner(index));
    end loop;
    beat_valid <= valid and has_data_owner;
    beat_last <= last;
  end process select_beat;

  send_beat : process (clk) is
    variable data    : std_ulogic_vector(wdata'range);
    variable strobes : std_ulogic_vector(wstrb'range);
  begin
    if rising_edge(clk) then
      if advance = '1' then
        wvalid <= beat_valid;
        wlast <= beat_last;
        data := (others => '0');
        strobes := (others => '0');
        for index in requests'range loop
          data := data or (requests(index).wdata and data_owner(index));
          strobes := strobes or (requests(index).wstrb and data_owner(index));
        end loop;
        wdata <= data;
        wstrb <= strobes;
      end if;
      response_valid <= bvalid;
      response_code <= bresp;

      if reset = '1' then
        wvalid <= '0';
        response_valid <= '0';
      end if;
    end if;
  end process send_beat;

end architecture rtl;
