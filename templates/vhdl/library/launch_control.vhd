-- Sequences one launch: starts the datapath, forwards its results to the writer, and then writes the status
-- words through the same writer, so that the host never sees a status before its results.
--
-- After a fault, the controller resets the datapath, truncates the results, and waits for all outstanding
-- bursts. The bus is then idle for the next launch.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;

entity launch_control is
  generic (
    lane_count   : positive;
    fault_count  : positive;
    status_words : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    start : in    std_ulogic;
    -- Pulses for one cycle when the status words have been acknowledged.
    finished       : out   std_ulogic;
    result_address : in    address_t;
    -- The capacity of the result buffer, in 32-bit elements.
    result_capacity : in    index_t;
    status_address  : in    address_t;
    -- Each word is sampled after the results are acknowledged and before the datapath is reset.
    status : in    vector_array(0 to status_words - 1)(31 downto 0);

    -- Any bit of fault aborts the launch, and stays set in latched_faults until the next launch.
    fault          : in    std_ulogic_vector(fault_count - 1 downto 0);
    latched_faults : out   std_ulogic_vector(fault_count - 1 downto 0);

    -- Set between launches. Also halts the read arbiter.
    datapath_reset : out   std_ulogic;
    datapath_start : out   std_ulogic;
    -- Set when no read burst is outstanding.
    reads_idle : in    std_ulogic;

    in_valid : in    std_ulogic;
    in_ready : out   std_ulogic;
    in_data  : in    std_ulogic_vector(32 * lane_count - 1 downto 0);
    in_count : in    natural range 0 to lane_count;
    in_last  : in    std_ulogic;

    -- The command, unlock and input stream of the buffer_writer.
    write_command : out   buffer_command_t;
    write_unlock  : in    std_ulogic;
    out_valid     : out   std_ulogic;
    out_ready     : in    std_ulogic;
    out_data      : out   std_ulogic_vector(32 * lane_count - 1 downto 0);
    out_count     : out   natural range 0 to lane_count;
    out_last      : out   std_ulogic
  );
end entity launch_control;

architecture rtl of launch_control is

  type state_t is (idle, running, aborting, writing_results, draining_reads, sending_status, writing_status);

  signal state      : state_t;
  signal forwarding : std_ulogic;
  signal word_index : natural range 0 to status_words - 1;

begin

  in_ready  <= out_ready and forwarding;
  out_valid <= in_valid when forwarding = '1' else
               to_logic(state = aborting or state = sending_status);
  out_count <= in_count when forwarding = '1' else
               boolean'pos(state = sending_status);
  out_last  <= in_last when forwarding = '1' else
               to_logic(state = aborting or word_index = status_words - 1);

  -- A status word uses lane 0. The other lanes repeat its high bits so that they share its logic: row indices
  -- differ between lanes only in their low bits.
  fill_lanes : process (all) is
    variable low_bit : natural;
  begin
    out_data <= in_data;
    if forwarding = '0' then
      for lane in 0 to lane_count - 1 loop
        low_bit := 0 when lane = 0 else log2_ceil(lane_count);
        out_data(32 * lane + 31 downto 32 * lane + low_bit) <= status(word_index)(31 downto low_bit);
      end loop;
    end if;
  end process fill_lanes;

  write_command.address <= status_address when state = sending_status else
                           result_address;
  write_command.first   <= (others => '0');
  write_command.last    <= to_unsigned(status_words, index_t'length) when state = sending_status else
                           result_capacity;

  sequence_launch : process (clk) is
  begin
    if rising_edge(clk) then
      datapath_start <= '0';
      write_command.valid <= '0';
      finished <= '0';
      if state /= sending_status and state /= writing_status and state /= idle then
        latched_faults <= latched_faults or fault;
      end if;

      case state is
        when idle =>
          if start = '1' then
            latched_faults <= (others => '0');
            word_index <= 0;
            datapath_reset <= '0';
            datapath_start <= '1';
            write_command.valid <= '1';
            forwarding <= '1';
            state <= running;
          end if;

        when running =>
          if in_valid = '1' and out_ready = '1' and in_last = '1' then
            forwarding <= '0';
            state <= writing_results;
          elsif (or latched_faults) = '1' then
            forwarding <= '0';
            datapath_reset <= '1';
            state <= aborting;
          end if;

        when aborting =>
          if out_ready = '1' then
            state <= writing_results;
          end if;

        when writing_results =>
          if write_unlock = '1' then
            state <= draining_reads;
          end if;

        when draining_reads =>
          if reads_idle = '1' then
            write_command.valid <= '1';
            state <= sending_status;
          end if;

        when sending_status =>
          if out_ready = '1' and word_index = status_words - 1 then
            state <= writing_status;
          elsif out_ready = '1' then
            word_index <= word_index + 1;
          end if;

        when writing_status =>
          if write_unlock = '1' then
            datapath_reset <= '1';
            finished <= '1';
            state <= idle;
          end if;
      end case;

      if reset = '1' then
        state <= idle;
        forwarding <= '0';
        word_index <= 0;
        latched_faults <= (others => '0');
        datapath_reset <= '1';
        datapath_start <= '0';
        write_command.valid <= '0';
        finished <= '0';
      end if;
    end if;
  end process sequence_launch;

end architecture rtl;
