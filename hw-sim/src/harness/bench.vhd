-- Simulates one clock cycle per input line. Reads the input pins in hexadecimal, and writes the
-- output pins as sampled just before the rising edge.

library ieee;
  use ieee.std_logic_1164.all;

library std;
  use std.textio.all;

library work;
  use work.fletchgen_pins_pkg.all;

entity fletchgen_bench is
end entity fletchgen_bench;

architecture sim of fletchgen_bench is

  signal clk     : std_logic := '0';
  signal inputs  : std_logic_vector(input_bits - 1 downto 0) := (others => '0');
  signal outputs : std_logic_vector(output_bits - 1 downto 0);

begin

  pins : entity work.fletchgen_pins
    port map (
      clk     => clk,
      inputs  => inputs,
      outputs => outputs
    );

  process_requests : process is
    variable request : line;
    variable reply   : line;
    variable value   : std_logic_vector(inputs'range);
  begin
    while not endfile(input) loop
      readline(input, request);
      hread(request, value);
      inputs <= value;
      clk <= '0';
      wait for 2 ns;

      write(reply, "pins " & to_hstring(outputs));
      writeline(output, reply);
      flush(output);
      clk <= '1';
      wait for 2 ns;
    end loop;
    wait;
  end process process_requests;

end architecture sim;
