-- Receives a stream from the kernel, and controls the components that write it.
--
-- On a field's own stream, last ends the command. A stream of items ends the command when its element count
-- reaches the sum of the list lengths. A kernel may thus send items before their length, or the items of
-- several lists in one transfer, and need not mark the end of a list.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.field_pkg.all;

entity stream_sink is
  generic (
    lane_count     : positive;
    is_item_stream : boolean
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;
    -- clear resets the element total to 0. abort ends the command immediately.
    clear : in    std_ulogic;
    abort : in    std_ulogic;

    start : in    std_ulogic;
    -- For a stream of items, the sum of the list lengths.
    expected : in    item_total_t := ((others => '0'), '0');
    -- Set when no command is in progress.
    closed : out   std_ulogic;
    -- Set from the first transfer of a command until the start of the next command.
    used : out   std_ulogic;

    in_valid  : in    std_ulogic;
    in_ready  : out   std_ulogic;
    in_dvalid : in    std_ulogic;
    in_last   : in    std_ulogic;
    in_count  : in    std_ulogic_vector(log2_ceil(lane_count + 1) - 1 downto 0) := (others => '1');

    -- Set when every component can accept a transfer.
    ready         : in    std_ulogic;
    write_control : out   write_control_t
  );
end entity stream_sink;

architecture rtl of stream_sink is

  signal accepting        : std_ulogic;
  signal closing          : std_ulogic;
  signal complete         : std_ulogic;
  signal is_last_transfer : std_ulogic;
  signal count            : count_t;
  signal total            : index_t := (others => '0');

begin

  count            <= count_elements(in_dvalid, in_count, lane_count) when accepting = '1' else
                      0;
  is_last_transfer <= to_logic(not is_item_stream) and write_control.valid and is_high(in_last);
  closed           <= not (accepting or closing);
  write_control    <= (start, ready and ((accepting and is_high(in_valid)) or closing), count, closing, total);

  -- The transfer that marks an empty list may arrive after the command has ended.
  in_ready <= (accepting and ready) or to_logic(is_item_stream and in_dvalid /= '1');

  control : process (clk) is
  begin
    if rising_edge(clk) then
      if write_control.valid = '1' then
        total <= total + count;
        closing <= '0';
        used <= '1';
      end if;
      complete <= accepting and to_logic(is_item_stream and total >= expected.total) and expected.closed;

      if start = '1' then
        accepting <= '1';
        used <= '0';
      elsif accepting = '1' and (abort = '1' or complete = '1' or is_last_transfer = '1') then
        accepting <= '0';
        closing <= '1';
      end if;

      if clear = '1' then
        total <= (others => '0');
      end if;
      if reset = '1' then
        accepting <= '0';
        closing <= '0';
        used <= '0';
      end if;
    end if;
  end process control;

end architecture rtl;
