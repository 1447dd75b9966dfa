-- Converts AXI4-Stream beats into a matcher's input, with one packet per row. The latency is 2 cycles.
--
-- A matcher needs the bytes of a row in consecutive lanes. Null bytes before a packet's first data byte or
-- after its last are outside the row, and a beat without data bytes never reaches the matcher. Any other null
-- byte is a gap, which is reported and not removed: that would need a crossbar over all lanes.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

entity axis_framer is
  generic (
    lane_count : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    tvalid : in    std_ulogic;
    tready : in    std_ulogic;
    tdata  : in    std_ulogic_vector(8 * lane_count - 1 downto 0);
    tkeep  : in    std_ulogic_vector(lane_count - 1 downto 0);
    tlast  : in    std_ulogic;

    -- Set for a beat that has a data byte. Null bytes are zero in out_bytes.
    out_valid : out   std_ulogic                                     := '0';
    out_bytes : out   std_ulogic_vector(8 * lane_count - 1 downto 0) := (others => '0');
    -- The lane of the packet's first data byte, and the lane of the beat's last data byte.
    out_starts : out   std_ulogic_vector(lane_count - 1 downto 0) := (others => '0');
    out_ends   : out   std_ulogic_vector(lane_count - 1 downto 0) := (others => '0');
    -- Set for a packet's last beat, even if it has no data byte.
    out_last : out   std_ulogic := '0';
    -- Set if the packet has no data byte before this beat.
    out_first : out   std_ulogic := '1';
    -- Set one cycle after out_last if the packet has a gap.
    out_gap : out   std_ulogic := '0'
  );
end entity axis_framer;

architecture rtl of axis_framer is

  signal valid : std_ulogic := '0';
  signal last  : std_ulogic := '0';
  signal bytes : std_ulogic_vector(tdata'range) := (others => '0');
  signal keep  : unsigned(tkeep'range) := (others => '0');

  signal has_data   : std_ulogic;
  signal run_starts : unsigned(keep'range);
  -- Whether the packet has had a data byte, and whether the last beat with one ended in a null byte.
  signal is_started   : std_ulogic := '0';
  signal ends_in_null : std_ulogic := '0';

  -- The first lane of each run of data bytes that follows another run in the same beat.
  signal later_runs    : unsigned(keep'range) := (others => '0');
  signal has_outer_gap : std_ulogic := '0';

begin

  has_data   <= valid and (or keep);
  run_starts <= keep and not shift_left(keep, 1);

  register_inputs : process (clk) is
  begin
    if rising_edge(clk) then
      valid <= tvalid and tready;
      last <= tvalid and tready and tlast;
      -- The masks stop undefined values of idle cycles and null bytes from reaching the matcher's carries.
      for lane in tkeep'range loop
        keep(lane) <= tvalid and tkeep(lane);
        bytes(8 * lane + 7 downto 8 * lane) <= tdata(8 * lane + 7 downto 8 * lane) and (tvalid and tkeep(lane));
      end loop;

      if reset = '1' then
        valid <= '0';
        last <= '0';
      end if;
    end if;
  end process register_inputs;

  frame_rows : process (clk) is
  begin
    if rising_edge(clk) then
      out_valid <= has_data;
      out_bytes <= bytes;
      out_starts <= std_ulogic_vector(run_starts) and not is_started;
      out_ends <= std_ulogic_vector(keep and not shift_right(keep, 1));
      out_last <= last;
      out_first <= not is_started;

      is_started <= (is_started or has_data) and not last;
      if has_data = '1' then
        ends_in_null <= not keep(keep'high);
      end if;

      later_runs <= run_starts and (run_starts - 1);
      has_outer_gap <= has_data and is_started and (ends_in_null or not keep(0));
      out_gap <= (out_gap and not out_first) or has_outer_gap or (out_valid and (or later_runs));

      if reset = '1' then
        out_last <= '0';
        is_started <= '0';
      end if;
    end if;
  end process frame_rows;

end architecture rtl;
