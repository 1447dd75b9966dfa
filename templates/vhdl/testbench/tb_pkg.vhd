-- The AXI4-Lite master and the result checks of the test bench. A failed check stops the simulation.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

package tb_pkg is

  subtype word_t is std_ulogic_vector(31 downto 0);

  -- The expected results, indexed by row and then by output.
  type result_array is array (natural range <>) of std_ulogic_vector;

  type control_request_t is record
    awvalid : std_ulogic;
    wvalid  : std_ulogic;
    arvalid : std_ulogic;
    address : std_ulogic_vector(11 downto 0);
    wdata   : word_t;
  end record control_request_t;

  type control_response_t is record
    awready : std_ulogic;
    wready  : std_ulogic;
    bvalid  : std_ulogic;
    bresp   : std_ulogic_vector(1 downto 0);
    arready : std_ulogic;
    rvalid  : std_ulogic;
    rresp   : std_ulogic_vector(1 downto 0);
    rdata   : word_t;
  end record control_response_t;

  constant no_request : control_request_t := ('0', '0', '0', x"000", x"00000000");

  -- The value of a byte of memory that the kernel has not written.
  constant unwritten : integer := -1;

  -- bready and rready must be tied high, and wstrb to all ones.
  procedure write_control (
    signal clk      : in    std_ulogic;
    signal request  : out   control_request_t;
    signal response : in    control_response_t;
    offset          : in    natural;
    value           : in    word_t
  );

  procedure read_control (
    signal clk      : in    std_ulogic;
    signal request  : out   control_request_t;
    signal response : in    control_response_t;
    offset          : in    natural;
    value           : out   word_t
  );

  -- Returns the little-endian word at the byte offset. An unwritten byte is 'U'.
  function get_word (
    memory : integer_vector;
    offset : natural
  ) return word_t;

  procedure check_value (
    name     : in    string;
    actual   : in    std_ulogic_vector;
    expected : in    std_ulogic_vector
  );

  -- Checks the bitmap at the byte offset: for each 64 rows, one 64-bit word per output.
  procedure check_bitmap (
    memory   : in    integer_vector;
    offset   : in    natural;
    expected : in    result_array
  );

  -- Checks the selection vector at the byte offset: the index of each row for which any output is true.
  procedure check_indices (
    memory   : in    integer_vector;
    offset   : in    natural;
    expected : in    result_array
  );

end package tb_pkg;

package body tb_pkg is

  procedure write_control (
    signal clk      : in    std_ulogic;
    signal request  : out   control_request_t;
    signal response : in    control_response_t;
    offset          : in    natural;
    value           : in    word_t
  ) is
  begin
    request <= ('1', '1', '0', std_ulogic_vector(to_unsigned(offset, 12)), value);
    loop
      wait until rising_edge(clk);
      if response.awready = '1' then
        request.awvalid <= '0';
      end if;
      if response.wready = '1' then
        request.wvalid <= '0';
      end if;
      exit when response.bvalid = '1';
    end loop;
    check_value("s_axi_control_bresp", response.bresp, "00");
  end procedure write_control;

  procedure read_control (
    signal clk      : in    std_ulogic;
    signal request  : out   control_request_t;
    signal response : in    control_response_t;
    offset          : in    natural;
    value           : out   word_t
  ) is
  begin
    request         <= ('0', '0', '1', std_ulogic_vector(to_unsigned(offset, 12)), x"00000000");
    wait until rising_edge(clk) and response.arready = '1';
    request.arvalid <= '0';
    wait until rising_edge(clk) and response.rvalid = '1';
    check_value("s_axi_control_rresp", response.rresp, "00");
    value           := response.rdata;
  end procedure read_control;

  function get_word (
    memory : integer_vector;
    offset : natural
  ) return word_t is
    variable word : word_t;
  begin
    for index in 0 to 3 loop
      if memory(offset + index) /= unwritten then
        word(8 * index + 7 downto 8 * index) := std_ulogic_vector(to_unsigned(memory(offset + index), 8));
      end if;
    end loop;
    return word;
  end function get_word;

  procedure check_value (
    name     : in    string;
    actual   : in    std_ulogic_vector;
    expected : in    std_ulogic_vector
  ) is
  begin
    assert actual = expected
      report "FAIL: " & name & " is 0x" & to_hstring(actual) & ", expected 0x" & to_hstring(expected)
      severity failure;
  end procedure check_value;

  procedure check_bitmap (
    memory   : in    integer_vector;
    offset   : in    natural;
    expected : in    result_array
  ) is
    variable word : word_t;
  begin
    for row in expected'range loop
      for index in expected(row)'range loop
        word := get_word(memory, offset + 8 * (row / 64 * expected(row)'length + index) + 4 * (row / 32 mod 2));
        check_value("output " & to_string(index) & " of row " & to_string(row),
                    word(row mod 32 downto row mod 32), expected(row)(index downto index));
      end loop;
    end loop;
  end procedure check_bitmap;

  procedure check_indices (
    memory   : in    integer_vector;
    offset   : in    natural;
    expected : in    result_array
  ) is
    variable match_count : natural;
  begin
    match_count := 0;
    for row in expected'range loop
      if (or expected(row)) = '1' then
        check_value("element " & to_string(match_count) & " of the selection vector",
                    get_word(memory, offset + 4 * match_count), std_ulogic_vector(to_unsigned(row, 32)));
        match_count := match_count + 1;
      end if;
    end loop;
  end procedure check_indices;

end package body tb_pkg;
