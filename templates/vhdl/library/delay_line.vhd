-- Delays data by latency cycles. There is no reset, so that synthesis can infer a shift register.

library ieee;
  use ieee.std_logic_1164.all;

library work;
  use work.common_pkg.all;

entity delay_line is
  generic (
    width   : positive;
    latency : natural
  );
  port (
    clk     : in    std_ulogic;
    data    : in    std_ulogic_vector(width - 1 downto 0);
    delayed : out   std_ulogic_vector(width - 1 downto 0)
  );
end entity delay_line;

architecture rtl of delay_line is
begin

  bypass : if latency = 0 generate
    delayed <= data;
  end generate bypass;

  registers : if latency > 0 generate
    signal stages : vector_array(1 to latency)(data'range) := (others => (others => '0'));
  begin
    delayed <= stages(latency);

    shift_stages : process (clk) is
    begin
      if rising_edge(clk) then
        stages(1) <= data;
        for stage in 2 to latency loop
          stages(stage) <= stages(stage - 1);
        end loop;
      end if;
    end process shift_stages;
  end generate registers;

end architecture rtl;
