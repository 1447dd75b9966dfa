-- A set of mutually dependent states, for loops such as (ab|c+d)*:
--   marker(target)(j) = enter(target)(j) or (marker(source)(j - 1) and allowed(transition)(j))
--
-- The recurrence is linear over the booleans, so two bytes compose into one step with its own transitions.
-- The entity composes pairs of lanes, solves the odd lanes in a recursive instance of half the width, and
-- derives the even lanes from them. Only the innermost, single-lane instance has feedback between beats. The
-- area is at least quadratic in state_count.
--
-- The latency is 2 * log2(lane_count) + 1 cycles. A beat without valid also produces markers, but does not
-- update the state.

library ieee;
  use ieee.std_logic_1164.all;

library work;
  use work.common_pkg.all;
  use work.bit_stream_pkg.all;

entity state_loop is
  generic (
    lane_count  : positive;
    state_count : positive;
    -- Sorted by source.
    transitions : transition_array
  );
  port (
    clk   : in    std_ulogic;
    valid : in    std_ulogic;
    -- Per state, the lanes in which a marker enters. Per transition, the lanes whose byte allows it.
    enter   : in    vector_array(0 to state_count - 1)(lane_count - 1 downto 0);
    allowed : in    vector_array(0 to transitions'length - 1)(lane_count - 1 downto 0);
    marker  : out   vector_array(0 to state_count - 1)(lane_count - 1 downto 0) := (others => (others => '0'))
  );
end entity state_loop;

architecture rtl of state_loop is

  constant half_lanes : positive := maximum(lane_count / 2, 1);

  subtype states_t is vector_array(enter'range)(half_lanes - 1 downto 0);

  subtype allowed_t is vector_array(allowed'range)(half_lanes - 1 downto 0);

  function apply_transitions (
    source_markers : states_t;
    entering_markers : states_t;
    enabled_transitions : allowed_t
  ) return states_t is
    variable result : states_t;
    variable target : natural;
  begin
    result := entering_markers;
    for transition in enabled_transitions'range loop
      target         := transitions(transition).target;
      result(target) := result(target) or
                        (source_markers(transitions(transition).source) and enabled_transitions(transition));
    end loop;
    return result;
  end function apply_transitions;

begin

  single_lane : if lane_count = 1 generate
    signal state : states_t := (others => "0");
  begin

    update_state : process (clk) is
    begin
      if rising_edge(clk) then
        marker <= apply_transitions(state, enter, allowed);
        if valid = '1' then
          state <= apply_transitions(state, enter, allowed);
        end if;
      end if;
    end process update_state;

  end generate single_lane;

  -- A separate generate statement, because GHDL 5 cannot write the waveform of an else branch.
  recursive_case : if lane_count > 1 generate

    type pair_index_table_t is array (enter'range, enter'range) of integer;

    -- Returns, for each state, the index of the first transition whose source is that state or a later state.
    function index_sources return integer_vector is
      variable starts : integer_vector(0 to state_count);
    begin
      starts := (others => 0);
      for transition in allowed'range loop
        starts(transitions(transition).source + 1) := transition + 1;
      end loop;
      for state in 1 to state_count loop
        starts(state) := maximum(starts(state), starts(state - 1));
      end loop;
      return starts;
    end function index_sources;

    constant source_starts : integer_vector(0 to state_count) := index_sources;

    -- Returns, for each source and target, the index of the two-byte transition, or -1 if there is none.
    function assign_pair_indices return pair_index_table_t is
      variable indices    : pair_index_table_t;
      variable pair_count : natural;
    begin
      -- The transition (0, 0) is always included, to avoid null arrays.
      indices       := (others => (others => -1));
      indices(0, 0) := 0;
      for first in allowed'range loop
        for second in source_starts(transitions(first).target) to
                      source_starts(transitions(first).target + 1) - 1 loop
          indices(transitions(first).source, transitions(second).target) := 0;
        end loop;
      end loop;

      pair_count := 0;
      for source in enter'range loop
        for target in enter'range loop
          if indices(source, target) = 0 then
            indices(source, target) := pair_count;
            pair_count              := pair_count + 1;
          end if;
        end loop;
      end loop;
      return indices;
    end function assign_pair_indices;

    constant pair_indices : pair_index_table_t := assign_pair_indices;

    function list_pairs return transition_array is
      variable pair_list  : transition_array(0 to state_count * state_count - 1);
      variable last_index : natural;
    begin
      last_index := 0;
      for source in enter'range loop
        for target in enter'range loop
          if pair_indices(source, target) >= 0 then
            pair_list(pair_indices(source, target)) := (source, target);
            last_index                              := pair_indices(source, target);
          end if;
        end loop;
      end loop;
      return pair_list(0 to last_index);
    end function list_pairs;

    function select_alternate_lanes (
      streams : vector_array;
      first : natural
    ) return vector_array is
      variable result : vector_array(streams'range)(half_lanes - 1 downto 0);
    begin
      for stream in streams'range loop
        result(stream) := select_lanes(streams(stream), 2, first);
      end loop;
      return result;
    end function select_alternate_lanes;

    constant pairs       : transition_array := list_pairs;
    constant odd_latency : positive := 2 * log2_ceil(lane_count);

    signal even_enter   : states_t;
    signal even_allowed : allowed_t;
    signal odd_allowed  : allowed_t;

    signal pair_valid   : std_ulogic := '0';
    signal pair_enter   : states_t := (others => (others => '0'));
    signal pair_allowed : vector_array(pairs'range)(half_lanes - 1 downto 0) := (others => (others => '0'));

    signal odd_marker      : states_t;
    signal delayed_valid   : std_ulogic_vector(0 downto 0);
    signal delayed_enter   : states_t;
    signal delayed_allowed : allowed_t;
    signal tails           : vector_array(enter'range)(0 downto 0) := (others => "0");

  begin

    even_enter   <= select_alternate_lanes(enter, 0);
    even_allowed <= select_alternate_lanes(allowed, 0);
    odd_allowed  <= select_alternate_lanes(allowed, 1);

    compose_pairs : process (clk) is
      variable composed : vector_array(pairs'range)(half_lanes - 1 downto 0);
      variable pair     : natural;
    begin
      if rising_edge(clk) then
        composed := (others => (others => '0'));
        for first in allowed'range loop
          for second in source_starts(transitions(first).target) to
                        source_starts(transitions(first).target + 1) - 1 loop
            pair := pair_indices(transitions(first).source, transitions(second).target);
            composed(pair) := composed(pair) or (even_allowed(first) and odd_allowed(second));
          end loop;
        end loop;
        pair_valid <= valid;
        pair_enter <= apply_transitions(even_enter, select_alternate_lanes(enter, 1), odd_allowed);
        pair_allowed <= composed;
      end if;
    end process compose_pairs;

    odd_lanes : entity work.state_loop
      generic map (
        lane_count => half_lanes, state_count => state_count, transitions => pairs
      )
      port map (
        clk     => clk,
        valid   => pair_valid,
        enter   => pair_enter,
        allowed => pair_allowed,
        marker  => odd_marker
      );

    valid_delay : entity work.delay_line
      generic map (
        width => 1, latency => odd_latency
      )
      port map (
        clk     => clk,
        data(0) => valid,
        delayed => delayed_valid
      );

    each_state : for state in enter'range generate
      enter_delay : entity work.delay_line
        generic map (
          width => half_lanes, latency => odd_latency
        )
        port map (
          clk     => clk,
          data    => even_enter(state),
          delayed => delayed_enter(state)
        );
    end generate each_state;

    each_transition : for transition in allowed'range generate
      allowed_delay : entity work.delay_line
        generic map (
          width => half_lanes, latency => odd_latency
        )
        port map (
          clk     => clk,
          data    => even_allowed(transition),
          delayed => delayed_allowed(transition)
        );
    end generate each_transition;

    compute_even_lanes : process (clk) is
      variable preceding_marker : states_t;
      variable even_marker      : states_t;
    begin
      if rising_edge(clk) then
        for state in enter'range loop
          preceding_marker(state) := delay_stream(odd_marker(state), tails(state), 1);
        end loop;
        even_marker := apply_transitions(preceding_marker, delayed_enter, delayed_allowed);

        for state in enter'range loop
          for pair in 0 to half_lanes - 1 loop
            marker(state)(2 * pair + 1 downto 2 * pair) <= odd_marker(state)(pair) & even_marker(state)(pair);
          end loop;
          if delayed_valid(0) = '1' then
            tails(state) <= update_tail(odd_marker(state), tails(state));
          end if;
        end loop;
      end if;
    end process compute_even_lanes;

  end generate recursive_case;

end architecture rtl;
