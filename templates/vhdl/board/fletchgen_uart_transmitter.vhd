-- A UART transmitter for 8 data bits, no parity and 1 stop bit.

library ieee;
  use ieee.std_logic_1164.all;

library work;
  use work.fletchgen_common_pkg.all;
  use work.fletchgen_board_pkg.all;

entity fletchgen_uart_transmitter is
  generic (
    cycles_per_bit : positive
  );
  port (
    clk      : in    std_ulogic;
    in_valid : in    std_ulogic;
    in_ready : out   std_ulogic;
    in_byte  : in    byte_t;
    tx       : out   std_ulogic
  );
end entity fletchgen_uart_transmitter;

architecture rtl of fletchgen_uart_transmitter is

  constant frame_bits : positive := 10;

  signal bits           : std_ulogic_vector(8 downto 0) := (others => '1');
  signal remaining_bits : natural range 0 to frame_bits := 0;
  signal countdown      : natural range 0 to cycles_per_bit - 1 := 0;

begin

  in_ready <= to_logic(remaining_bits = 0);
  tx       <= bits(0);

  send_byte : process (clk) is
  begin
    if rising_edge(clk) then
      if remaining_bits = 0 then
        if in_valid = '1' then
          bits <= in_byte & '0';
          remaining_bits <= frame_bits;
          countdown <= cycles_per_bit - 1;
        end if;
      elsif countdown /= 0 then
        countdown <= countdown - 1;
      else
        bits <= '1' & bits(8 downto 1);
        remaining_bits <= remaining_bits - 1;
        countdown <= cycles_per_bit - 1;
      end if;
    end if;
  end process send_byte;

end architecture rtl;
