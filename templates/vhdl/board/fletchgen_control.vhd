-- Identifies the loaded design to the host, and resets the kernel at power-up and on any write.
--
--   0x0  the kernel's design hash, 64 bits
--   0x8  the memory size in bytes

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.fletchgen_board_pkg.all;

entity fletchgen_control is
  generic (
    design_hash  : std_ulogic_vector(63 downto 0);
    memory_bytes : positive
  );
  port (
    clk     : in    std_ulogic;
    request : in    request_t;
    reply   : out   reply_t;
    aresetn : out   std_ulogic
  );
end entity fletchgen_control;

architecture rtl of fletchgen_control is

  -- Holds the reset for 16 cycles, which is much shorter than the transmission of the next request.
  signal reset_shift : std_ulogic_vector(1 to 16) := (others => '0');

begin

  aresetn <= reset_shift(reset_shift'high);

  serve_request : process (clk) is
  begin
    if rising_edge(clk) then
      reset_shift <= '1' & reset_shift(1 to reset_shift'high - 1);
      if request.valid = '1' and request.is_write = '1' then
        reset_shift <= (others => '0');
      end if;

      reply.valid <= request.valid;
      if request.address(3) = '1' then
        reply.data <= std_ulogic_vector(to_unsigned(memory_bytes, word_t'length));
      elsif request.address(2) = '1' then
        reply.data <= design_hash(63 downto 32);
      else
        reply.data <= design_hash(31 downto 0);
      end if;
    end if;
  end process serve_request;

end architecture rtl;
