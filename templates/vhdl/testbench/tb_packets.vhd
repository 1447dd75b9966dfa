-- Sends every row as a packet in each of three passes, and checks the results and the input rate.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use ieee.math_real.uniform;

library work;
  use work.tb_pkg.all;

entity tb_packets is
  generic (
    lane_count : positive;
    -- Row i consists of the bytes from offsets(i) up to offsets(i + 1). All indices start at 0.
    bytes    : integer_vector;
    offsets  : integer_vector;
    expected : result_array
  );
  port (
    clk    : in    std_ulogic;
    resetn : in    std_ulogic;
    done   : out   std_ulogic := '0';

    s_axis_tvalid : out   std_ulogic := '0';
    s_axis_tready : in    std_ulogic;
    s_axis_tdata  : out   std_ulogic_vector(8 * lane_count - 1 downto 0);
    s_axis_tkeep  : out   std_ulogic_vector(lane_count - 1 downto 0);
    s_axis_tlast  : out   std_ulogic;

    m_axis_tvalid : in    std_ulogic;
    m_axis_tready : out   std_ulogic := '0';
    m_axis_tdata  : in    std_ulogic_vector;
    m_axis_tuser  : in    std_ulogic_vector(0 downto 0)
  );
end entity tb_packets;

architecture behavior of tb_packets is

  -- packed_rows has no pauses. padded_rows has pauses, null bytes before each row, and a last beat without
  -- data. gapped_rows has a null byte after the first byte of each row.
  type pass_t is (packed_rows, padded_rows, gapped_rows);

  -- The cycles in which no further result may arrive.
  constant drain_cycles : positive := 100;
  -- Before padded_rows, the output stalls until the input does, but at most for this many cycles.
  constant max_stall_cycles : positive := 1000;

begin

  send_packets : process is
    variable seed_1 : positive;
    variable seed_2 : positive;
    variable sample : real;
    variable lane   : natural;

    procedure clear_beat is
    begin
      s_axis_tvalid <= '0';
      s_axis_tdata  <= (others => 'X');
      s_axis_tkeep  <= (others => '0');
      lane          := 0;
    end procedure clear_beat;

    procedure send_beat (
      pass : in    pass_t;
      last : in    std_ulogic
    ) is
    begin
      loop
        uniform(seed_1, seed_2, sample);
        exit when pass = packed_rows or sample > 0.2;
        wait until rising_edge(clk);
      end loop;
      s_axis_tvalid <= '1';
      s_axis_tlast  <= last;
      wait until rising_edge(clk) and s_axis_tready = '1';
      clear_beat;
    end procedure send_beat;
  begin
    clear_beat;
    wait until rising_edge(clk) and resetn = '1';
    for pass in pass_t loop
      for row in expected'range loop
        lane := row mod lane_count when pass = padded_rows else 0;
        for index in offsets(row) to offsets(row + 1) - 1 loop
          if pass = gapped_rows and index = offsets(row) + 1 then
            lane := lane + 1;
          elsif lane = lane_count then
            send_beat(pass, '0');
          end if;
          s_axis_tdata(8 * lane + 7 downto 8 * lane) <= std_ulogic_vector(to_unsigned(bytes(index), 8));
          s_axis_tkeep(lane) <= '1';
          lane := lane + 1;
        end loop;
        if pass = padded_rows then
          send_beat(pass, '0');
        end if;
        send_beat(pass, '1');
      end loop;
    end loop;
    wait;
  end process send_packets;

  check_results : process is
    variable seed_1  : positive;
    variable seed_2  : positive;
    variable sample  : real;
    variable has_gap : std_ulogic;
    variable result  : std_ulogic_vector(m_axis_tdata'range);
  begin
    seed_1 := 2;
    wait until rising_edge(clk) and resetn = '1';
    for pass in pass_t loop
      if pass = padded_rows then
        m_axis_tready <= '0';
        for cycle in 1 to max_stall_cycles loop
          wait until rising_edge(clk);
          exit when s_axis_tready = '0';
        end loop;
      end if;
      for row in expected'range loop
        loop
          uniform(seed_1, seed_2, sample);
          m_axis_tready <= '1' when pass = packed_rows or sample > 0.7 else '0';
          wait until rising_edge(clk);
          assert s_axis_tready = '1' or m_axis_tready = '0'
            report "FAIL: s_axis_tready is clear while m_axis_tready is set"
            severity failure;
          exit when m_axis_tvalid = '1' and m_axis_tready = '1';
        end loop;
        has_gap := '1' when pass = gapped_rows and offsets(row + 1) - offsets(row) > 1 else '0';
        result := (others => '0');
        result(expected(row)'range) := expected(row) and not has_gap;
        check_value("m_axis_tuser of row " & to_string(row) & " in " & to_string(pass), m_axis_tuser, (0 => has_gap));
        check_value("m_axis_tdata of row " & to_string(row) & " in " & to_string(pass), m_axis_tdata, result);
      end loop;
    end loop;
    for cycle in 1 to drain_cycles loop
      wait until rising_edge(clk);
      assert m_axis_tvalid = '0'
        report "FAIL: there are more results than packets"
        severity failure;
    end loop;
    done <= '1';
    wait;
  end process check_results;

end architecture behavior;
