-- A UART receiver for 8 data bits, no parity and 1 stop bit. A byte without a stop bit is discarded.

library ieee;
  use ieee.std_logic_1164.all;

library work;
  use work.fletchgen_board_pkg.all;

entity fletchgen_uart_receiver is
  generic (
    cycles_per_bit : positive
  );
  port (
    clk       : in    std_ulogic;
    rx        : in    std_ulogic;
    out_valid : out   std_ulogic;
    out_byte  : out   byte_t
  );
end entity fletchgen_uart_receiver;

architecture rtl of fletchgen_uart_receiver is

  constant frame_bits : positive := 10;

  -- rx is asynchronous to clk, so the first two registers are a synchronizer.
  signal samples        : std_ulogic_vector(1 to 3) := (others => '1');
  signal remaining_bits : natural range 0 to frame_bits := 0;
  signal countdown      : natural range 0 to cycles_per_bit - 1 := 0;
  signal received       : std_ulogic := '0';

begin

  out_valid <= received;

  receive_byte : process (clk) is
  begin
    if rising_edge(clk) then
      samples <= rx & samples(1 to 2);
      received <= '0';

      if remaining_bits = 0 then
        if samples(2 to 3) = "01" then
          remaining_bits <= frame_bits;
          countdown <= cycles_per_bit / 2 - 1;
        end if;
      elsif countdown /= 0 then
        countdown <= countdown - 1;
      else
        countdown <= cycles_per_bit - 1;
        remaining_bits <= remaining_bits - 1;
        if remaining_bits = frame_bits and samples(2) = '1' then
          -- The falling edge was a glitch, not a start bit.
          remaining_bits <= 0;
        elsif remaining_bits = 1 then
          received <= samples(2);
        else
          out_byte <= samples(2) & out_byte(7 downto 1);
        end if;
      end if;
    end if;
  end process receive_byte;

end architecture rtl;
