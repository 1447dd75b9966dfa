-- Loads a program from memory into the loadable matcher, unless that program is already loaded.
--
-- The 64-bit program_id identifies a program. After an aborted load or a bus error, no program counts as
-- loaded.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.loadable_pkg.all;

entity program_loader is
  generic (
    bus_bits   : positive;
    bank_count : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;
    -- Set between launches.
    halt : in    std_ulogic;

    start      : in    std_ulogic;
    address    : in    address_t;
    program_id : in    std_ulogic_vector(63 downto 0);
    -- Pulses for one cycle when the matcher is ready. load_cycles is then the duration of the load.
    loaded      : out   std_ulogic;
    load_cycles : out   unsigned(31 downto 0) := (others => '0');

    request        : out   burst_t;
    request_ready  : in    std_ulogic;
    response_valid : in    std_ulogic;
    response_data  : in    std_ulogic_vector(bus_bits - 1 downto 0);
    read_failed    : in    std_ulogic;

    -- The load interface of loadable_matcher.
    out_restart : out   std_ulogic;
    out_valid   : out   std_ulogic;
    out_word    : out   program_word_t
  );
end entity program_loader;

architecture rtl of program_loader is

  type state_t is (idle, comparing, loading);

  signal state          : state_t;
  signal loaded_id      : std_ulogic_vector(program_id'range) := (others => '0');
  signal has_program    : std_ulogic;
  signal is_loaded      : std_ulogic;
  signal has_read_error : std_ulogic;
  signal command        : buffer_command_t;
  signal unlock         : std_ulogic;

begin

  command <= (out_restart, address, (others => '0'), to_unsigned(bank_count * bank_words, index_t'length));

  reader : entity work.buffer_reader
    generic map (
      bus_bits => bus_bits, element_bits => 32, lane_count => 1, fifo_beats => 2 * burst_beats
    )
    port map (
      clk            => clk,
      reset          => halt,
      command        => command,
      command_ready  => open,
      unlock         => unlock,
      request        => request,
      request_ready  => request_ready,
      response_valid => response_valid,
      response_data  => response_data,
      out_valid      => out_valid,
      out_ready      => '1',
      out_data       => out_word,
      out_first      => open,
      out_stop       => open,
      out_last       => open
    );

  control : process (clk) is
  begin
    if rising_edge(clk) then
      is_loaded <= has_program and equals(unsigned(program_id), unsigned(loaded_id));
      has_read_error <= has_read_error or read_failed;
      out_restart <= '0';
      loaded <= '0';

      case state is
        when idle =>
          if start = '1' then
            load_cycles <= (others => '0');
            has_read_error <= '0';
            state <= comparing;
          end if;

        when comparing =>
          has_program <= is_loaded;
          loaded <= is_loaded;
          out_restart <= not is_loaded;
          state <= idle when is_loaded = '1' else loading;

        when loading =>
          load_cycles <= load_cycles + 1;
          loaded_id <= program_id;
          if unlock = '1' then
            has_program <= not has_read_error;
            loaded <= '1';
            state <= idle;
          end if;
      end case;

      if halt = '1' then
        state <= idle;
        out_restart <= '0';
        loaded <= '0';
      end if;
      if reset = '1' then
        has_program <= '0';
      end if;
    end if;
  end process control;

end architecture rtl;
