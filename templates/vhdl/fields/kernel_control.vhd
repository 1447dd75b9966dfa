-- Sequences a custom kernel through one launch: reset, start, and completion of its writes.
--
-- A kernel may signal done before its writes are acknowledged, or with outstanding reads. Its result and
-- status registers are sampled in the last cycle in which kernel_done is set. A write command that
-- has no transfer at all is closed after a timeout, and writes no rows. If a read command is still pending at
-- that timeout, its rows could yet produce output, so the timeout is a fault.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.field_pkg.all;

entity kernel_control is
  generic (
    field_count : positive
  );
  port (
    clk : in    std_ulogic;
    -- From launch_control.
    reset : in    std_ulogic;
    start : in    std_ulogic;
    -- Set when the kernel is done and no write command is pending.
    ended : out   std_ulogic;

    kernel_reset : out   std_ulogic := '1';
    kernel_start : out   std_ulogic;
    kernel_done  : in    std_ulogic;
    -- Set while the kernel's result must be sampled.
    sample : out   std_ulogic;
    -- Set except while the kernel runs.
    halt : out   std_ulogic;

    -- Per field: whether a command was rejected, whether a write command is pending, and whether that command
    -- has had some but not all of its transfers.
    rejected : in    std_ulogic_vector(0 to field_count - 1);
    writing  : in    std_ulogic_vector(0 to field_count - 1);
    partial  : in    std_ulogic_vector(0 to field_count - 1);
    -- Set while any read command is pending.
    reading : in    std_ulogic;
    -- any_valid is set if the kernel asserts valid on any written stream. closed is set if all written
    -- streams have ended.
    any_valid : in    std_ulogic;
    closed    : in    std_ulogic;

    -- Fault flags: a command was rejected, or a write command timed out while partial or during a read.
    invalid_command : out   std_ulogic;
    unfinished      : out   std_ulogic;
    -- The index of the field that caused invalid_command or unfinished.
    fault_field : out   word_t := (others => '0')
  );
end entity kernel_control;

architecture rtl of kernel_control is

  -- The duration of each phase: the reset, the delay until the start, and the delay until kernel_done is
  -- sampled.
  constant phase_cycles : positive := 4;
  -- After kernel_done, the number of cycles for which a stream may stay open without a transfer.
  constant timeout_cycles : positive := 4096;

  signal start_delay : std_ulogic_vector(0 to 3 * phase_cycles);
  signal running     : std_ulogic;
  signal is_done     : std_ulogic;
  signal idle_cycles : natural range 0 to timeout_cycles;
  signal timed_out   : std_ulogic;
  signal was_reading : std_ulogic;
  -- Per field: whether a timeout would lose rows.
  signal incomplete : std_ulogic_vector(writing'range);

begin

  kernel_start <= start_delay(2 * phase_cycles);
  sample       <= running and is_high(kernel_done) and not ended;
  timed_out    <= to_logic(idle_cycles = timeout_cycles) and not (any_valid or ended);
  incomplete   <= partial or (writing and was_reading);

  sequence_launch : process (clk) is
  begin
    if rising_edge(clk) then
      start_delay <= start & start_delay(0 to start_delay'high - 1);
      kernel_reset <= start or (kernel_reset and not start_delay(phase_cycles));
      halt <= halt and not start_delay(phase_cycles);
      running <= running or start_delay(start_delay'high);
      is_done <= running and (is_done or is_high(kernel_done));
      if (is_done = '1' and (or writing) = '0') or (timed_out = '1' and (or incomplete) = '0') then
        halt <= '1';
        ended <= '1';
      end if;

      -- The timeout restarts when the last read command ends.
      was_reading <= reading;
      idle_cycles <= minimum(idle_cycles + 1, timeout_cycles)
                     when is_done = '1' and (any_valid or closed or (was_reading and not reading)) = '0' else 0;
      unfinished <= timed_out and (or incomplete);
      invalid_command <= or rejected;
      for field in field_count - 1 downto 0 loop
        if rejected(field) = '1' or (timed_out = '1' and incomplete(field) = '1') then
          fault_field <= std_ulogic_vector(to_unsigned(field, 32));
        end if;
      end loop;

      if reset = '1' then
        start_delay <= (others => '0');
        halt <= '1';
        running <= '0';
        is_done <= '0';
        ended <= '0';
        idle_cycles <= 0;
        invalid_command <= '0';
        unfinished <= '0';
      end if;
    end if;
  end process sequence_launch;

end architecture rtl;
