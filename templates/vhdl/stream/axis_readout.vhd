-- Selects each packet's results from a matcher's output. They are valid latency + 1 cycles after in_last.
--
-- The results at the last data byte of each beat are stored, because the beat that ends a packet may have no
-- data byte.

library ieee;
  use ieee.std_logic_1164.all;

library work;
  use work.common_pkg.all;

entity axis_readout is
  generic (
    lane_count  : positive;
    group_count : positive;
    -- The latency of the matcher.
    latency : positive;
    -- For each pattern group, whether an empty row matches.
    empty_row_matches : std_ulogic_vector(0 to group_count - 1)
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    -- The outputs of axis_framer.
    in_ends  : in    std_ulogic_vector(lane_count - 1 downto 0);
    in_last  : in    std_ulogic;
    in_first : in    std_ulogic;
    in_gap   : in    std_ulogic;

    -- The outputs of the matcher.
    matched_valid : in    std_ulogic;
    matched       : in    std_ulogic_vector(group_count * lane_count - 1 downto 0);

    out_valid   : out   std_ulogic;
    out_matches : out   std_ulogic_vector(0 to group_count - 1);
    out_gap     : out   std_ulogic
  );
end entity axis_readout;

architecture rtl of axis_readout is

  constant first_bit : natural := lane_count;
  constant gap_bit   : natural := lane_count + 1;

  signal sideband         : std_ulogic_vector(gap_bit downto 0);
  signal delayed_sideband : std_ulogic_vector(sideband'range);
  -- Not part of the sideband, so that a reset of one cycle discards every packet in the pipeline.
  signal last_stages : std_ulogic_vector(0 to latency) := (others => '0');

begin

  sideband  <= in_gap & in_first & in_ends;
  out_valid <= last_stages(latency);
  out_gap   <= delayed_sideband(gap_bit);

  sideband_delay : entity work.delay_line
    generic map (
      width   => sideband'length,
      latency => latency
    )
    port map (
      clk     => clk,
      data    => sideband,
      delayed => delayed_sideband
    );

  select_results : process (clk) is
  begin
    if rising_edge(clk) then
      last_stages <= in_last & last_stages(0 to latency - 1);
      if matched_valid = '1' then
        for index in out_matches'range loop
          out_matches(index) <= or (element(matched, index, lane_count) and delayed_sideband(in_ends'range));
        end loop;
      elsif delayed_sideband(first_bit) = '1' then
        out_matches <= empty_row_matches;
      end if;

      if reset = '1' then
        last_stages <= (others => '0');
      end if;
    end if;
  end process select_results;

end architecture rtl;
