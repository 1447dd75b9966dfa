-- Queues a kernel's commands for one field, executes them one at a time, and completes each with an unlock.
--
-- Written rows are appended, so each command after the first must start where the previous command ended.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.field_pkg.all;

entity field_control is
  generic (
    is_writer : boolean;
    tag_bits  : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    cmd_valid : in    std_ulogic;
    cmd_ready : out   std_ulogic;
    cmd_first : in    word_t;
    cmd_last  : in    word_t;
    cmd_tag   : in    std_ulogic_vector(tag_bits - 1 downto 0);
    unl_valid : out   std_ulogic;
    unl_ready : in    std_ulogic;
    unl_tag   : out   std_ulogic_vector(tag_bits - 1 downto 0);

    -- Set between commands. Resets the field's readers.
    reader_reset : out   std_ulogic;
    command      : out   range_t;
    -- Sampled from the cycle after command.valid onward.
    finished : in    std_ulogic;
    -- The rows that all previous commands have written.
    written_count : in    index_t := (others => '0');
    busy          : out   std_ulogic;
    -- Set by a command with an invalid range, until the reset.
    rejected : out   std_ulogic
  );
end entity field_control;

architecture rtl of field_control is

  constant depth : positive := 16;

  type state_t is (idle, checking, issuing, running);

  signal state               : state_t;
  signal has_capacity        : std_ulogic;
  signal queued_valid        : std_ulogic;
  signal queued              : std_ulogic_vector(tag_bits + 63 downto 0);
  signal has_unlock_capacity : std_ulogic;
  signal unlock              : std_ulogic;

  -- The first row of the first command.
  signal has_origin : std_ulogic;
  signal origin     : index_t := (others => '0');

begin

  cmd_ready <= has_capacity and not reset;
  busy      <= queued_valid;
  unlock    <= to_logic(state = running) and finished;

  command_fifo : entity work.stream_fifo
    generic map (
      width => queued'length, depth => depth
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => is_high(cmd_valid) and cmd_ready,
      in_data   => cmd_tag & cmd_last & cmd_first,
      has_room  => has_capacity,
      out_valid => queued_valid,
      out_ready => unlock,
      out_data  => queued
    );

  unlock_fifo : entity work.stream_fifo
    generic map (
      width => tag_bits, depth => depth
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => unlock,
      in_data   => queued(queued'high downto 64),
      has_room  => has_unlock_capacity,
      out_valid => unl_valid,
      out_ready => is_high(unl_ready),
      out_data  => unl_tag
    );

  run_commands : process (clk) is
    variable is_valid : boolean;
  begin
    if rising_edge(clk) then
      command.valid <= '0';
      if is_writer then
        is_valid := has_origin = '0' or command.first = origin + written_count;
      else
        is_valid := command.first <= command.last and command.last(index_t'high) = '0';
      end if;

      case state is
        when idle =>
          if queued_valid = '1' and has_unlock_capacity = '1' then
            command.first <= unsigned(element(queued, 0, 32));
            command.last <= unsigned(element(queued, 1, 32));
            state <= checking;
          end if;

        when checking =>
          if is_valid then
            origin <= origin when has_origin = '1' else command.first;
            has_origin <= '1';
            reader_reset <= '0';
            command.valid <= '1';
            state <= issuing;
          else
            rejected <= '1';
          end if;

        when issuing =>
          state <= running;

        when running =>
          if finished = '1' then
            reader_reset <= '1';
            state <= idle;
          end if;
      end case;

      if reset = '1' then
        state <= idle;
        reader_reset <= '1';
        command.valid <= '0';
        has_origin <= '0';
        rejected <= '0';
      end if;
    end if;
  end process run_commands;

end architecture rtl;
