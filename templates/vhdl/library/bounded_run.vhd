-- A class_run in which a marker propagates for at most limit ticks after it last entered. It implements
-- repetitions such as .{0,200}, which count characters of variable width. The area is nearly independent of
-- limit.
--
-- The latency is log2(lane_count) + 3 cycles. A beat without valid also produces markers, but does not update
-- the state.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;

entity bounded_run is
  generic (
    lane_count : positive;
    limit      : positive
  );
  port (
    clk   : in    std_ulogic;
    valid : in    std_ulogic;
    -- The lanes in which a marker enters, and the lanes through which a marker propagates.
    enter : in    std_ulogic_vector(lane_count - 1 downto 0);
    stay  : in    std_ulogic_vector(lane_count - 1 downto 0);
    -- The lanes that count towards limit.
    tick   : in    std_ulogic_vector(lane_count - 1 downto 0);
    marker : out   std_ulogic_vector(lane_count - 1 downto 0)
  );
end entity bounded_run;

architecture rtl of bounded_run is

  subtype stream_t is std_ulogic_vector(lane_count - 1 downto 0);

  subtype tick_count_t is unsigned(log2_ceil(maximum(limit + 1, lane_count) + 1) - 1 downto 0);

  constant expiry_count : tick_count_t := to_unsigned(limit + 1, tick_count_t'length);

  signal tick_counts : unsigned_array(0 to lane_count - 1)(log2_ceil(lane_count) downto 0);
  signal entered     : stream_t;
  signal count_valid : std_ulogic_vector(0 downto 0);

  -- The ticks until the marker from earlier beats expires. Wraparound after the expiry is harmless, because
  -- an expired run stays inactive until a new marker enters.
  signal remaining_ticks : tick_count_t := (others => '0');
  signal expired         : stream_t := (others => '0');

  signal delayed_streams : std_ulogic_vector(2 * lane_count - 1 downto 0);
  signal input_streams   : std_ulogic_vector(delayed_streams'range);
  signal stay_allowed    : stream_t;
  signal delayed_valid   : std_ulogic := '0';

  alias delayed_enter : stream_t is delayed_streams(2 * lane_count - 1 downto lane_count);
  alias delayed_stay  : stream_t is delayed_streams(lane_count - 1 downto 0);

begin

  tick_counter : entity work.prefix_counter
    generic map (
      lane_count => lane_count
    )
    port map (
      clk         => clk,
      enable      => '1',
      tick        => tick,
      restart     => enter,
      tick_counts => tick_counts,
      restarted   => entered
    );

  valid_delay : entity work.delay_line
    generic map (
      width => 1, latency => log2_ceil(lane_count)
    )
    port map (
      clk     => clk,
      data(0) => valid,
      delayed => count_valid
    );

  check_expiry : process (clk) is
    variable deadline : tick_count_t;
  begin
    if rising_edge(clk) then
      -- A count increases by at most 1 per lane, so an equality test cannot miss the deadline.
      for lane in 0 to lane_count - 1 loop
        expired(lane) <= tick_counts(lane) ?= expiry_count when entered(lane) = '1' else
                         tick_counts(lane) ?= remaining_ticks;
      end loop;

      delayed_valid <= count_valid(0);
      if count_valid(0) = '1' then
        deadline := expiry_count when entered(lane_count - 1) = '1' else remaining_ticks;
        remaining_ticks <= deadline - tick_counts(lane_count - 1);
      end if;
    end if;
  end process check_expiry;

  input_streams <= enter & stay;
  stay_allowed  <= delayed_enter or (delayed_stay and not expired);

  stream_delay : entity work.delay_line
    generic map (
      width => 2 * lane_count, latency => log2_ceil(lane_count) + 1
    )
    port map (
      clk     => clk,
      data    => input_streams,
      delayed => delayed_streams
    );

  marker_run : entity work.class_run
    generic map (
      lane_count => lane_count
    )
    port map (
      clk    => clk,
      valid  => delayed_valid,
      enter  => delayed_enter,
      stay   => stay_allowed,
      marker => marker
    );

end architecture rtl;
