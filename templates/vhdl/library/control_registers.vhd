-- The AXI4-Lite slave: four control registers, followed by the kernel's arguments from address 0x10.
--
-- Fletcher's control registers:
--   0x00  write 1 to start (bit 0), stop (bit 1) or reset (bit 2)
--   0x04  idle (bit 0), busy (bit 1), done (bit 2)
--   0x08  result, 64 bits
-- XRT's control register, for ap_ctrl_hs without interrupts:
--   0x00  start (bit 0), done (bit 1, clear on read), idle (bit 2), ready (bit 3)
--
-- Writes to the arguments are ignored while the kernel is busy, so the kernel need not latch them. A reset
-- does not change the arguments.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;

entity control_registers is
  generic (
    argument_words : positive;
    -- Selects XRT's control registers instead of Fletcher's.
    xrt_control       : boolean;
    initial_arguments : std_ulogic_vector(32 * argument_words - 1 downto 0) := (others => '0');
    -- The argument words for which a read returns the word of reported instead of the written value.
    is_reported : std_ulogic_vector(0 to argument_words - 1) := (others => '0')
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    -- One-cycle pulses. After stop, the kernel still signals finished, with an error.
    start    : out   std_ulogic;
    stop     : out   std_ulogic;
    finished : in    std_ulogic;
    -- Sampled while finished is set.
    result    : in    std_ulogic_vector(63 downto 0);
    arguments : out   std_ulogic_vector(32 * argument_words - 1 downto 0) := initial_arguments;
    reported  : in    std_ulogic_vector(32 * argument_words - 1 downto 0) := (others => '0');

    awvalid : in    std_ulogic;
    awready : out   std_ulogic;
    awaddr  : in    std_ulogic_vector(11 downto 0);
    wvalid  : in    std_ulogic;
    wready  : out   std_ulogic;
    wdata   : in    std_ulogic_vector(31 downto 0);
    wstrb   : in    std_ulogic_vector(3 downto 0);
    bvalid  : out   std_ulogic;
    bready  : in    std_ulogic;
    arvalid : in    std_ulogic;
    arready : out   std_ulogic;
    araddr  : in    std_ulogic_vector(11 downto 0);
    rvalid  : out   std_ulogic;
    rready  : in    std_ulogic;
    rdata   : out   std_ulogic_vector(31 downto 0)
  );
end entity control_registers;

architecture rtl of control_registers is

  constant control_words : positive := 4;
  constant word_count    : positive := control_words + argument_words;

  function decode_address (
    address : std_ulogic_vector(11 downto 0)
  ) return std_ulogic_vector is
    variable word_select : std_ulogic_vector(0 to word_count - 1);
  begin
    for word in word_select'range loop
      word_select(word) := to_logic(unsigned(address(11 downto 2)) = word);
    end loop;
    return word_select;
  end function decode_address;

  function is_argument (
    address : std_ulogic_vector(11 downto 0)
  ) return std_ulogic is
  begin
    return to_logic(unsigned(address(11 downto 2)) >= control_words and unsigned(address(11 downto 2)) < word_count);
  end function is_argument;

  function get_word_index (
    address : std_ulogic_vector(11 downto 0)
  ) return natural is
  begin
    return modulo(unsigned(address(11 downto 2)), 2 ** log2_ceil(word_count));
  end function get_word_index;

  -- Returns the initial value of byte_lane for every word.
  function get_initial_bytes (
    byte_lane : natural
  ) return vector_array is
    variable bytes : vector_array(0 to 2 ** log2_ceil(word_count) - 1)(7 downto 0);
  begin
    bytes := (others => (others => '0'));
    for word in 0 to argument_words - 1 loop
      bytes(control_words + word) := element(initial_arguments, 4 * word + byte_lane, 8);
    end loop;
    return bytes;
  end function get_initial_bytes;

  signal busy            : std_ulogic;
  signal writable        : std_ulogic;
  signal done            : std_ulogic;
  signal result_register : std_ulogic_vector(result'range);
  signal control_values  : vector_array(0 to control_words - 1)(31 downto 0);

  -- Each channel decodes its address in one cycle and completes the handshake in the next.
  signal write_select   : std_ulogic_vector(0 to word_count - 1);
  signal argument_write : std_ulogic;
  signal read_select    : std_ulogic_vector(0 to control_words - 1);
  signal argument_read  : std_ulogic;
  signal shadow_data    : std_ulogic_vector(rdata'range);

begin

  wready   <= awready;
  writable <= not busy and not reset;

  xrt_block : if xrt_control generate
    control_values(0)      <= (0 => busy, 1 => done, 2 => not busy, 3 => done, others => '0');
    control_values(1 to 3) <= (others => (others => '0'));
  end generate xrt_block;

  fletcher_block : if not xrt_control generate
    control_values(0)      <= (others => '0');
    control_values(1)      <= (0 => not busy, 1 => busy, 2 => done, others => '0');
    control_values(2 to 3) <= (result_register(31 downto 0), result_register(63 downto 32));
  end generate fletcher_block;

  handle_writes : process (clk) is
    variable accept  : std_ulogic;
    variable low_bit : natural;
  begin
    if rising_edge(clk) then
      accept := awvalid and wvalid and not awready and not bvalid;
      awready <= accept;
      write_select <= decode_address(awaddr) and accept;
      argument_write <= is_argument(awaddr) and accept;
      bvalid <= awready or (bvalid and not bready);

      for word in 0 to argument_words - 1 loop
        for byte_lane in wstrb'range loop
          low_bit := 32 * word + 8 * byte_lane;
          if write_select(control_words + word) = '1' and wstrb(byte_lane) = '1' and writable = '1' then
            arguments(low_bit + 7 downto low_bit) <= element(wdata, byte_lane, 8);
          end if;
        end loop;
      end loop;

      start <= '0';
      stop <= '0';
      if xrt_control and read_select(0) = '1' then
        done <= '0';
      end if;
      if write_select(0) = '1' and wstrb(0) = '1' then
        if not xrt_control and wdata(2 downto 1) /= "00" then
          stop <= '1';
          done <= done and not wdata(2);
        elsif wdata(0) = '1' and busy = '0' then
          start <= '1';
          busy <= '1';
          done <= '0';
        end if;
      end if;
      if finished = '1' then
        busy <= '0';
        done <= '1';
        result_register <= result;
      end if;

      if reset = '1' then
        awready <= '0';
        write_select <= (others => '0');
        argument_write <= '0';
        bvalid <= '0';
        start <= '0';
        stop <= '0';
        busy <= '0';
        done <= '0';
        result_register <= (others => '0');
      end if;
    end if;
  end process handle_writes;

  -- Reads use a shadow copy of the arguments, because a RAM is much smaller than a multiplexer.
  shadow_ram : for byte_lane in wstrb'range generate
    signal memory : vector_array(0 to 2 ** log2_ceil(word_count) - 1)(7 downto 0) := get_initial_bytes(byte_lane);
  begin
    shadow_data(8 * byte_lane + 7 downto 8 * byte_lane) <= memory(get_word_index(araddr)) when argument_read = '1' else
                                                           (others => '0');

    write_ram : process (clk) is
    begin
      if rising_edge(clk) then
        if argument_write = '1' and wstrb(byte_lane) = '1' and writable = '1' then
          memory(get_word_index(awaddr)) <= element(wdata, byte_lane, 8);
        end if;
      end if;
    end process write_ram;
  end generate shadow_ram;

  handle_reads : process (clk) is
    variable accept : std_ulogic;
    variable value  : std_ulogic_vector(rdata'range);
  begin
    if rising_edge(clk) then
      accept := arvalid and not arready and not rvalid;
      arready <= accept;
      read_select <= decode_address(araddr)(read_select'range) and accept;
      argument_read <= is_argument(araddr) and accept;
      rvalid <= arready or (rvalid and not rready);

      value := shadow_data;
      for word in is_reported'range loop
        if is_reported(word) = '1' and argument_read = '1' and get_word_index(araddr) = control_words + word then
          value := element(reported, word, 32);
        end if;
      end loop;
      for word in control_values'range loop
        value := value or (control_values(word) and read_select(word));
      end loop;
      if arready = '1' then
        rdata <= value;
      end if;

      if reset = '1' then
        arready <= '0';
        read_select <= (others => '0');
        argument_read <= '0';
        rvalid <= '0';
      end if;
    end if;
  end process handle_reads;

end architecture rtl;
