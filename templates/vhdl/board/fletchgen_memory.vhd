-- Block RAM with a 32-bit AXI4 port for the kernel and a single-word port for the host.
--
-- A read takes 3 cycles per beat, which keeps the logic simple and is still hundreds of times faster than the
-- serial link. The host has priority, so the kernel cannot block it in any state. An out-of-range burst gets
-- an error response and writes nothing.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.fletchgen_common_pkg.all;
  use work.fletchgen_board_pkg.all;

entity fletchgen_memory is
  generic (
    -- A power of two, and at least 4 KiB, so that no burst crosses the end of the memory.
    memory_bytes : positive
  );
  port (
    clk     : in    std_ulogic;
    aresetn : in    std_ulogic;
    -- The host's port.
    request : in    request_t;
    reply   : out   reply_t;

    arvalid : in    std_ulogic;
    arready : out   std_ulogic;
    araddr  : in    std_ulogic_vector(63 downto 0);
    arlen   : in    std_ulogic_vector(7 downto 0);
    rvalid  : out   std_ulogic;
    rready  : in    std_ulogic;
    rdata   : out   word_t;
    rresp   : out   std_ulogic_vector(1 downto 0);
    rlast   : out   std_ulogic;
    awvalid : in    std_ulogic;
    awready : out   std_ulogic;
    awaddr  : in    std_ulogic_vector(63 downto 0);
    wvalid  : in    std_ulogic;
    wready  : out   std_ulogic;
    wdata   : in    word_t;
    wstrb   : in    std_ulogic_vector(3 downto 0);
    wlast   : in    std_ulogic;
    bvalid  : out   std_ulogic;
    bready  : in    std_ulogic;
    bresp   : out   std_ulogic_vector(1 downto 0)
  );
end entity fletchgen_memory;

architecture rtl of fletchgen_memory is

  subtype word_address_t is unsigned(log2_ceil(memory_bytes) - 1 downto 2);

  function is_out_of_range (
    address : std_ulogic_vector(63 downto 0)
  ) return std_ulogic is
  begin
    return or address(63 downto word_address_t'high + 1);
  end function is_out_of_range;

  type read_state_t is (awaiting_read, fetching, fetched, responding);

  type write_state_t is (awaiting_write, storing, acknowledging);

  signal read_state      : read_state_t;
  signal read_address    : word_address_t;
  signal remaining_beats : unsigned(arlen'range);
  signal read_error      : std_ulogic;
  signal write_state     : write_state_t;
  signal write_address   : word_address_t;
  signal write_error     : std_ulogic;

  signal load_address  : word_address_t;
  signal load_data     : word_t;
  signal store_address : word_address_t;
  signal store_data    : word_t;
  signal strobes       : std_ulogic_vector(wstrb'range);

begin

  load_address  <= request.address(word_address_t'range) when request.valid = '1' else
                   read_address;
  store_address <= request.address(word_address_t'range) when request.valid = '1' else
                   write_address;
  store_data    <= request.data when request.valid = '1' else
                   wdata;
  strobes       <= (others => request.is_write) when request.valid = '1' else
                   wstrb and (wvalid and wready and not write_error);

  each_lane : for lane in wstrb'range generate

    signal ram : vector_array(0 to memory_bytes / 4 - 1)(byte_t'range);

  begin

    access_ram : process (clk) is
    begin
      if rising_edge(clk) then
        if strobes(lane) = '1' then
          ram(to_integer(store_address)) <= element(store_data, lane, 8);
        end if;
        load_data(8 * lane + 7 downto 8 * lane) <= ram(to_integer(load_address));
      end if;
    end process access_ram;

  end generate each_lane;

  reply.valid <= request.valid when rising_edge(clk);
  reply.data  <= load_data;

  arready <= to_logic(read_state = awaiting_read);
  rvalid  <= to_logic(read_state = responding);
  rresp   <= (others => read_error);
  rlast   <= to_logic(remaining_beats = 0);

  handle_reads : process (clk) is
  begin
    if rising_edge(clk) then
      case read_state is
        when awaiting_read =>
          read_address <= unsigned(araddr(word_address_t'range));
          read_error <= is_out_of_range(araddr);
          remaining_beats <= unsigned(arlen);
          if arvalid = '1' then
            read_state <= fetching;
          end if;

        when fetching =>
          if request.valid = '0' then
            read_state <= fetched;
          end if;

        when fetched =>
          rdata <= load_data;
          read_state <= responding;

        when responding =>
          if rready = '1' and rlast = '1' then
            read_state <= awaiting_read;
          elsif rready = '1' then
            read_address <= read_address + 1;
            remaining_beats <= remaining_beats - 1;
            read_state <= fetching;
          end if;
      end case;

      if aresetn = '0' then
        read_state <= awaiting_read;
      end if;
    end if;
  end process handle_reads;

  awready <= to_logic(write_state = awaiting_write);
  wready  <= to_logic(write_state = storing) and not request.valid;
  bvalid  <= to_logic(write_state = acknowledging);
  bresp   <= (others => write_error);

  handle_writes : process (clk) is
  begin
    if rising_edge(clk) then
      case write_state is
        when awaiting_write =>
          write_address <= unsigned(awaddr(word_address_t'range));
          write_error <= is_out_of_range(awaddr);
          if awvalid = '1' then
            write_state <= storing;
          end if;

        when storing =>
          if wvalid = '1' and wready = '1' then
            write_address <= write_address + 1;
            if wlast = '1' then
              write_state <= acknowledging;
            end if;
          end if;

        when acknowledging =>
          if bready = '1' then
            write_state <= awaiting_write;
          end if;
      end case;

      if aresetn = '0' then
        write_state <= awaiting_write;
      end if;
    end if;
  end process handle_writes;

end architecture rtl;
