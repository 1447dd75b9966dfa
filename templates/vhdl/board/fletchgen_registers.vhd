-- The AXI4-Lite master through which the host accesses the kernel's registers.

library ieee;
  use ieee.std_logic_1164.all;

library work;
  use work.fletchgen_board_pkg.all;

entity fletchgen_registers is
  port (
    clk     : in    std_ulogic;
    request : in    request_t;
    reply   : out   reply_t;

    awvalid : out   std_ulogic;
    awready : in    std_ulogic;
    awaddr  : out   std_ulogic_vector(11 downto 0);
    wvalid  : out   std_ulogic;
    wready  : in    std_ulogic;
    wdata   : out   word_t;
    wstrb   : out   std_ulogic_vector(3 downto 0);
    bvalid  : in    std_ulogic;
    bready  : out   std_ulogic;
    arvalid : out   std_ulogic;
    arready : in    std_ulogic;
    araddr  : out   std_ulogic_vector(11 downto 0);
    rvalid  : in    std_ulogic;
    rready  : out   std_ulogic;
    rdata   : in    word_t
  );
end entity fletchgen_registers;

architecture rtl of fletchgen_registers is

  -- The valid flags of the write address, write data and read address channels.
  signal channel_valid : std_ulogic_vector(1 to 3) := "000";

begin

  awvalid <= channel_valid(1);
  wvalid  <= channel_valid(2);
  arvalid <= channel_valid(3);

  awaddr <= std_ulogic_vector(request.address(awaddr'range));
  araddr <= awaddr;
  wdata  <= request.data;
  wstrb  <= "1111";
  bready <= '1';
  rready <= '1';
  reply  <= (valid => bvalid or rvalid, data => rdata);

  update_valid : process (clk) is
  begin
    if rising_edge(clk) then
      if request.valid = '1' then
        channel_valid <= request.is_write & request.is_write & not request.is_write;
      else
        channel_valid <= channel_valid and not (awready & wready & arready);
      end if;
    end if;
  end process update_valid;

end architecture rtl;
