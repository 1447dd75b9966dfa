-- A round-robin arbiter for one AXI4 address channel. Each grant is for one burst.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.memory_pkg.all;

entity burst_arbiter is
  generic (
    port_count : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    -- No burst is granted while halt is set, or in the cycle after has_capacity was clear.
    halt         : in    std_ulogic := '0';
    has_capacity : in    std_ulogic;

    request       : in    burst_array(0 to port_count - 1);
    request_ready : out   std_ulogic_vector(0 to port_count - 1);
    -- Pulses for one cycle per granted burst. selected_port identifies the port, one-hot.
    granted       : out   std_ulogic;
    selected_port : out   std_ulogic_vector(0 to port_count - 1);

    burst       : out   burst_t;
    burst_ready : in    std_ulogic
  );
end entity burst_arbiter;

architecture rtl of burst_arbiter is

  -- Up to this port_count, a plain rotation visits every port in much less than the duration of a burst.
  constant max_rotating_ports : positive := 4;

  signal request_mask     : std_ulogic_vector(selected_port'range);
  signal grant_enable     : std_ulogic;
  signal selected_request : burst_t;

  -- Returns the next requesting port to the left of current_port, one-hot and with wraparound. The borrow of
  -- a subtraction propagates through the ports without a request.
  function select_next_port (
    current_port : std_ulogic_vector(selected_port'range);
    requesters : std_ulogic_vector(selected_port'range)
  ) return std_ulogic_vector is
    variable doubled_mask : unsigned(0 to 2 * port_count - 1);
  begin
    if port_count = 1 then
      return current_port;
    elsif port_count <= max_rotating_ports then
      return current_port ror 1;
    end if;
    doubled_mask := unsigned(requesters or current_port) & unsigned(requesters or current_port);
    doubled_mask := doubled_mask and not (doubled_mask - unsigned(current_port rol 1));
    return std_ulogic_vector(doubled_mask(0 to port_count - 1) or doubled_mask(port_count to 2 * port_count - 1));
  end function select_next_port;

begin

  request_ready <= selected_port and grant_enable and not halt;
  granted       <= selected_request.valid and grant_enable and not halt;

  select_request : process (all) is
    variable mux_output : burst_t;
  begin
    mux_output := no_burst;
    for index in request'range loop
      request_mask(index) <= request(index).valid;
      mux_output.valid := mux_output.valid or (request(index).valid and selected_port(index));
      mux_output.address := mux_output.address or (request(index).address and selected_port(index));
      mux_output.length := mux_output.length or (request(index).length and selected_port(index));
    end loop;
    selected_request <= mux_output;
  end process select_request;

  grant_request : process (clk) is
  begin
    if rising_edge(clk) then
      if grant_enable = '1' then
        burst <= selected_request;
      end if;
      burst.valid <= granted or (burst.valid and not burst_ready);
      grant_enable <= has_capacity and not granted and (burst_ready or not burst.valid);
      if selected_request.valid = '0' or grant_enable = '1' then
        selected_port <= select_next_port(selected_port, request_mask);
      end if;

      if reset = '1' then
        burst.valid <= '0';
        grant_enable <= '0';
        selected_port <= (0 => '1', others => '0');
      end if;
    end if;
  end process grant_request;

end architecture rtl;
