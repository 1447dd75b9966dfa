-- A segmented prefix sum: for each lane, counts the ticks from the last restart in the beat up to and
-- including that lane. A tick in the lane of a restart is not counted. The latency is log2(lane_count)
-- enabled cycles.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;

entity prefix_counter is
  generic (
    lane_count : positive
  );
  port (
    clk         : in    std_ulogic;
    enable      : in    std_ulogic;
    tick        : in    std_ulogic_vector(lane_count - 1 downto 0);
    restart     : in    std_ulogic_vector(lane_count - 1 downto 0);
    tick_counts : out   unsigned_array(0 to lane_count - 1)(log2_ceil(lane_count) downto 0);
    -- Set if restart is set in this lane or in a lower lane.
    restarted : out   std_ulogic_vector(lane_count - 1 downto 0)
  );
end entity prefix_counter;

architecture rtl of prefix_counter is

  constant level_count : natural := log2_ceil(lane_count);

  type level_array is array (0 to level_count) of unsigned_array(tick_counts'range)(level_count downto 0);

  -- Level n covers aligned blocks of 2 ** n lanes.
  signal counts   : level_array := (others => (others => (others => '0')));
  signal restarts : vector_array(0 to level_count)(restart'range) := (others => (others => '0'));

begin

  single_lanes : for lane in tick_counts'range generate
    counts(0)(lane) <= (0 => tick(lane) and not restart(lane), others => '0');
  end generate single_lanes;

  restarts(0) <= restart;
  tick_counts <= counts(level_count);
  restarted   <= restarts(level_count);

  blocks : for level in 1 to level_count generate

    merge_halves : process (clk) is
      constant half_size   : positive := 2 ** (level - 1);
      variable lower_count : unsigned(level downto 0);
    begin
      if rising_edge(clk) then
        if enable = '1' then
          counts(level) <= counts(level - 1);
          restarts(level) <= restarts(level - 1);
          for lane in tick_counts'range loop
            if lane / half_size mod 2 = 1 then
              lower_count := counts(level - 1)(lane / half_size * half_size - 1)(level downto 0) and
                             not restarts(level - 1)(lane);
              counts(level)(lane)(level downto 0) <= counts(level - 1)(lane)(level downto 0) + lower_count;
              restarts(level)(lane) <= restarts(level - 1)(lane) or
                                       restarts(level - 1)(lane / half_size * half_size - 1);
            end if;
          end loop;
        end if;
      end if;
    end process merge_halves;

  end generate blocks;

end architecture rtl;
