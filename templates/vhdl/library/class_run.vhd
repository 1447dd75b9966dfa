-- Propagates markers through runs of a byte class. enter must be a subset of stay:
--   marker(j) = enter(j) or (stay(j) and marker(j - stride))
-- This is the carry out of lane j in stay + enter, so a beat needs one carry chain per residue modulo stride.
-- The carries are the only state between beats.
--
-- The latency is 2 cycles. A beat without valid also produces markers, but does not update the carries.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.bit_stream_pkg.all;

entity class_run is
  generic (
    lane_count : positive;
    stride     : positive := 1
  );
  port (
    clk    : in    std_ulogic;
    valid  : in    std_ulogic;
    enter  : in    std_ulogic_vector(lane_count - 1 downto 0);
    stay   : in    std_ulogic_vector(lane_count - 1 downto 0);
    marker : out   std_ulogic_vector(lane_count - 1 downto 0)
  );
end entity class_run;

architecture rtl of class_run is

  subtype stream_t is std_ulogic_vector(lane_count - 1 downto 0);

  signal add_valid    : std_ulogic := '0';
  signal enter_stages : vector_array(1 to 2)(stream_t'range) := (others => (others => '0'));
  signal stay_stages  : vector_array(1 to 2)(stream_t'range) := (others => (others => '0'));
  signal sum          : stream_t := (others => '0');
  signal carries      : std_ulogic_vector(stride - 1 downto 0) := (others => '0');

begin

  -- In a lane with stay and without enter, the sum bit is the inverse of the carry.
  marker <= enter_stages(2) or (stay_stages(2) and not sum);

  add_streams : process (clk) is
    variable total       : unsigned(lane_count + 1 downto 0);
    variable chain_lanes : positive;
    variable carries_out : stream_t;
  begin
    if rising_edge(clk) then
      add_valid <= valid;
      enter_stages <= (enter, enter_stages(1));
      stay_stages <= (stay, stay_stages(1));

      carries_out := (others => '0');
      for chain in 0 to minimum(stride, lane_count) - 1 loop
        chain_lanes := divide_ceil(lane_count - chain, stride);
        total(chain_lanes + 1 downto 0) := unsigned('0' & select_lanes(stay_stages(1), stride, chain) & '1') +
                                           unsigned('0' & select_lanes(enter_stages(1), stride, chain) &
                                                    carries(chain));
        for chain_index in 0 to chain_lanes - 1 loop
          sum(chain + chain_index * stride) <= total(chain_index + 1);
        end loop;
        carries_out(chain + (chain_lanes - 1) * stride) := total(chain_lanes + 1);
      end loop;

      if add_valid = '1' then
        carries <= update_tail(carries_out, carries);
      end if;
    end if;
  end process add_streams;

end architecture rtl;
