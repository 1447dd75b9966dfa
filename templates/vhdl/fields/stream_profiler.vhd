-- Counts the elements, transfers and packets of a stream, and the cycles in which valid and ready are set.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.field_pkg.all;

entity stream_profiler is
  port (
    clk    : in    std_ulogic;
    clear  : in    std_ulogic;
    enable : in    std_ulogic;

    valid  : in    std_ulogic;
    ready  : in    std_ulogic;
    last   : in    std_ulogic;
    dvalid : in    std_ulogic;
    count  : in    std_ulogic_vector;

    -- In Fletcher's order: elements, valids, readies, transfers, packets, cycles.
    counters : out   vector_array(0 to 5)(word_t'range)
  );
end entity stream_profiler;

architecture rtl of stream_profiler is

  signal element_count : count_t;
  signal events        : std_ulogic_vector(1 to 5);

begin

  count_events : process (clk) is
    variable is_transfer : std_ulogic;
  begin
    if rising_edge(clk) then
      is_transfer := is_high(valid) and is_high(ready) and enable;
      element_count <= count_elements(dvalid, count, 2 ** (count'length - 1)) when is_transfer = '1' else 0;
      events <= std_ulogic_vector'(is_high(valid), is_high(ready), is_transfer, is_transfer and is_high(last), '1') and
                enable;

      counters(0) <= std_ulogic_vector(unsigned(counters(0)) + element_count);
      for index in events'range loop
        if events(index) = '1' then
          counters(index) <= std_ulogic_vector(unsigned(counters(index)) + 1);
        end if;
      end loop;
      if clear = '1' then
        counters <= (others => (others => '0'));
      end if;
    end if;
  end process count_events;

end architecture rtl;
