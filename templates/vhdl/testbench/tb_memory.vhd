-- An AXI4 slave with a read-only region and a write-only region. It stalls every channel at random, and checks
-- the length, type and address range of each burst. All offsets are in bytes, relative to base_address.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use ieee.math_real.uniform;

library work;
  use work.tb_pkg.all;

entity tb_memory is
  generic (
    bus_bytes    : positive;
    base_address : std_ulogic_vector(63 downto 0);
    -- The first bytes of the read-only region. Its other bytes are zero.
    image : integer_vector;
    -- The end of the read-only region, where the write-only region starts, and the end of that.
    read_end  : positive;
    write_end : positive
  );
  port (
    clk    : in    std_ulogic;
    resetn : in    std_ulogic;

    arvalid : in    std_ulogic;
    arready : out   std_ulogic := '0';
    araddr  : in    std_ulogic_vector(63 downto 0);
    arlen   : in    std_ulogic_vector(7 downto 0);
    arsize  : in    std_ulogic_vector(2 downto 0);
    arburst : in    std_ulogic_vector(1 downto 0);
    rvalid  : out   std_ulogic := '0';
    rready  : in    std_ulogic;
    rdata   : out   std_ulogic_vector(8 * bus_bytes - 1 downto 0) := (others => '0');
    rlast   : out   std_ulogic := '0';

    awvalid : in    std_ulogic;
    awready : out   std_ulogic := '0';
    awaddr  : in    std_ulogic_vector(63 downto 0);
    awlen   : in    std_ulogic_vector(7 downto 0);
    awsize  : in    std_ulogic_vector(2 downto 0);
    awburst : in    std_ulogic_vector(1 downto 0);
    wvalid  : in    std_ulogic;
    wready  : out   std_ulogic := '0';
    wdata   : in    std_ulogic_vector(8 * bus_bytes - 1 downto 0);
    wstrb   : in    std_ulogic_vector(bus_bytes - 1 downto 0);
    wlast   : in    std_ulogic;
    bvalid  : out   std_ulogic := '0';
    bready  : in    std_ulogic;

    -- The bytes that the kernel wrote, indexed by offset. Bytes outside this port's range are discarded.
    written : out   integer_vector
  );
end entity tb_memory;

architecture behavior of tb_memory is

  constant page_bytes        : positive := 4096;
  constant stall_probability : real     := 0.25;

  -- Checks a burst, and returns the offset of its first beat.
  function check_burst (
    channel_name : string;
    address : std_ulogic_vector(63 downto 0);
    length : std_ulogic_vector(7 downto 0);
    size : std_ulogic_vector(2 downto 0);
    burst : std_ulogic_vector(1 downto 0);
    first_offset : natural;
    end_offset : natural
  ) return natural is
    constant prefix     : string := "FAIL: the " & channel_name & " burst at 0x" & to_hstring(address);
    constant byte_count : positive := bus_bytes * (to_integer(unsigned(length)) + 1);
    constant offset     : unsigned(63 downto 0) := unsigned(address) - unsigned(base_address);
    variable aligned    : natural;
  begin
    assert not is_x(address & length) and burst = "01" and 2 ** to_integer(unsigned(size)) = bus_bytes
      report prefix & " is not a full-width INCR burst"
      severity failure;
    assert offset >= first_offset and offset < end_offset
      report prefix & " starts outside the buffers"
      severity failure;
    aligned := to_integer(offset) / bus_bytes * bus_bytes;
    assert aligned + byte_count <= end_offset
      report prefix & " ends outside the buffers"
      severity failure;
    assert aligned mod page_bytes + byte_count <= page_bytes
      report prefix & " crosses a 4 KiB boundary"
      severity failure;
    return aligned;
  end function check_burst;

  -- One bit per channel, which is clear if the channel stalls in this cycle.
  signal may_transfer : std_ulogic_vector(0 to 4) := (others => '0');

begin

  draw_stalls : process is
    variable seed_1 : positive;
    variable seed_2 : positive;
    variable sample : real;
  begin
    wait until rising_edge(clk);
    for channel in may_transfer'range loop
      uniform(seed_1, seed_2, sample);
      may_transfer(channel) <= resetn when sample > stall_probability else '0';
    end loop;
  end process draw_stalls;

  serve_reads : process is
    variable offset     : natural;
    variable beat_count : positive;
    variable value      : natural;
  begin
    wait until rising_edge(clk) and may_transfer(0) = '1';
    arready <= '1';
    wait until rising_edge(clk);
    arready <= '0';
    if arvalid = '1' then
      offset := check_burst("read", araddr, arlen, arsize, arburst, 0, read_end);
      beat_count := to_integer(unsigned(arlen)) + 1;
      for beat in 1 to beat_count loop
        while may_transfer(1) = '0' loop
          wait until rising_edge(clk);
        end loop;
        for lane in 0 to bus_bytes - 1 loop
          value := image(image'low + offset + lane) when offset + lane < image'length else 0;
          rdata(8 * lane + 7 downto 8 * lane) <= std_ulogic_vector(to_unsigned(value, 8));
        end loop;
        offset := offset + bus_bytes;
        rvalid <= '1';
        rlast <= '1' when beat = beat_count else '0';
        wait until rising_edge(clk) and rready = '1';
        rvalid <= '0';
      end loop;
    end if;
  end process serve_reads;

  serve_writes : process is
    variable offset     : natural;
    variable beat_count : positive;
    variable value      : std_ulogic_vector(7 downto 0);
  begin
    written <= (written'range => unwritten);
    loop
      wait until rising_edge(clk) and awvalid = '1' and may_transfer(2) = '1';
      awready <= '1';
      wait until rising_edge(clk);
      awready <= '0';
      offset := check_burst("write", awaddr, awlen, awsize, awburst, read_end, write_end);
      beat_count := to_integer(unsigned(awlen)) + 1;
      for beat in 1 to beat_count loop
        loop
          wready <= may_transfer(3);
          wait until rising_edge(clk);
          exit when wvalid = '1' and wready = '1';
        end loop;
        assert not is_x(wstrb & wlast) and (wlast = '1') = (beat = beat_count)
          report "FAIL: wlast or wstrb is wrong in beat " & to_string(beat) & " of " & to_string(beat_count)
          severity failure;
        for lane in wstrb'range loop
          value := wdata(8 * lane + 7 downto 8 * lane);
          if wstrb(lane) = '1' and offset + lane <= written'high then
            written(offset + lane) <= unwritten when is_x(value) else to_integer(unsigned(value));
          end if;
        end loop;
        offset := offset + bus_bytes;
      end loop;
      wready <= '0';
      wait until rising_edge(clk) and may_transfer(4) = '1';
      bvalid <= '1';
      wait until rising_edge(clk) and bready = '1';
      bvalid <= '0';
    end loop;
  end process serve_writes;

end architecture behavior;
