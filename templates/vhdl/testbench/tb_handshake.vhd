-- Checks one AXI channel: valid is never unknown, and valid and the payload are stable until the transfer.

library ieee;
  use ieee.std_logic_1164.all;

entity tb_handshake is
  generic (
    channel_name : string;
    payload_bits : positive
  );
  port (
    clk     : in    std_ulogic;
    resetn  : in    std_ulogic;
    valid   : in    std_ulogic;
    ready   : in    std_ulogic;
    payload : in    std_ulogic_vector(payload_bits - 1 downto 0)
  );
end entity tb_handshake;

architecture behavior of tb_handshake is

  signal is_stalled      : boolean := false;
  signal stalled_payload : std_ulogic_vector(payload'range);

begin

  check_channel : process (clk) is
  begin
    if rising_edge(clk) and resetn = '1' then
      assert not is_x(valid)
        report "FAIL: " & channel_name & "valid is unknown"
        severity failure;
      assert not is_stalled or (valid = '1' and payload = stalled_payload)
        report "FAIL: " & channel_name & "valid or its payload changed before " & channel_name & "ready"
        severity failure;
      is_stalled <= valid = '1' and ready = '0';
      if valid = '1' then
        stalled_payload <= payload;
      end if;
    end if;
  end process check_channel;

end architecture behavior;
