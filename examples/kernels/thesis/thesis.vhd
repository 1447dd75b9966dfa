-- Sums the values of the rows whose string matches. fletchgen generates the matcher, teratide.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.string_pkg.all;

entity thesis is
  generic (
    index_width : integer := 32;
    tag_width   : integer := 1
  );
  port (
    kcd_clk   : in    std_logic;
    kcd_reset : in    std_logic;
    start     : in    std_logic;
    stop      : in    std_logic;
    reset     : in    std_logic;
    idle      : out   std_logic;
    busy      : out   std_logic;
    done      : out   std_logic;
    result    : out   std_logic_vector(63 downto 0);

    data_firstidx : in    std_logic_vector(31 downto 0);
    data_lastidx  : in    std_logic_vector(31 downto 0);

    data_value_valid        : in    std_logic;
    data_value_ready        : out   std_logic;
    data_value_dvalid       : in    std_logic;
    data_value_last         : in    std_logic;
    data_value              : in    std_logic_vector(511 downto 0);
    data_value_count        : in    std_logic_vector(4 downto 0);
    data_value_cmd_valid    : out   std_logic;
    data_value_cmd_ready    : in    std_logic;
    data_value_cmd_firstidx : out   std_logic_vector(index_width - 1 downto 0);
    data_value_cmd_lastidx  : out   std_logic_vector(index_width - 1 downto 0);
    data_value_cmd_tag      : out   std_logic_vector(tag_width - 1 downto 0);
    data_value_unl_valid    : in    std_logic;
    data_value_unl_ready    : out   std_logic;
    data_value_unl_tag      : in    std_logic_vector(tag_width - 1 downto 0);

    data_string_valid        : in    std_logic;
    data_string_ready        : out   std_logic;
    data_string_bytes        : in    std_logic_vector(511 downto 0);
    data_string_starts       : in    std_logic_vector(63 downto 0);
    data_string_ends         : in    row_ends_t(
      rows(15 downto 0),
      ending(15 downto 0),
      stops(0 to 15)(5 downto 0),
      empty(15 downto 0));
    data_string_cmd_valid    : out   std_logic;
    data_string_cmd_ready    : in    std_logic;
    data_string_cmd_firstidx : out   std_logic_vector(index_width - 1 downto 0);
    data_string_cmd_lastidx  : out   std_logic_vector(index_width - 1 downto 0);
    data_string_cmd_tag      : out   std_logic_vector(tag_width - 1 downto 0);
    data_string_unl_valid    : in    std_logic;
    data_string_unl_ready    : out   std_logic;
    data_string_unl_tag      : in    std_logic_vector(tag_width - 1 downto 0)
  );
end entity thesis;

architecture rtl of thesis is

  constant lane_count : positive := data_value'length / 32;
  -- The number of value transfers per word of match results.
  constant transfers_per_word : positive := word_rows / lane_count;

  signal matches_valid  : std_logic;
  signal matches_ready  : std_logic;
  signal match_mask     : std_logic_vector(word_rows - 1 downto 0);
  signal transfer_index : natural range 0 to transfers_per_word - 1;
  signal partial_sum    : signed(result'range);
  signal total          : signed(result'range);

begin

  data_value_cmd_valid     <= start;
  data_value_cmd_firstidx  <= data_firstidx;
  data_value_cmd_lastidx   <= data_lastidx;
  data_value_cmd_tag       <= (others => '0');
  data_value_unl_ready     <= '1';
  data_string_cmd_valid    <= start;
  data_string_cmd_firstidx <= data_firstidx;
  data_string_cmd_lastidx  <= data_lastidx;
  data_string_cmd_tag      <= (others => '0');
  data_string_unl_ready    <= '1';

  matcher : entity work.teratide
    port map (
      clk         => kcd_clk,
      reset       => kcd_reset,
      in_valid    => data_string_valid,
      in_ready    => data_string_ready,
      in_bytes    => data_string_bytes,
      in_starts   => data_string_starts,
      in_ends     => data_string_ends,
      out_valid   => matches_valid,
      out_ready   => matches_ready,
      out_matched => match_mask,
      out_rows    => open,
      out_last    => open
    );

  data_value_ready <= matches_valid;
  matches_ready    <= data_value_valid and to_logic(transfer_index = transfers_per_word - 1);

  idle   <= not busy;
  result <= std_logic_vector(total);

  accumulate : process (kcd_clk) is
    variable sum : signed(partial_sum'range);
  begin
    if rising_edge(kcd_clk) then
      sum := (others => '0');
      if data_value_valid = '1' and matches_valid = '1' then
        for lane in 0 to lane_count - 1 loop
          if lane < unsigned(data_value_count) and match_mask(lane_count * transfer_index + lane) = '1' then
            sum := sum + signed(element(data_value, lane, 32));
          end if;
        end loop;
        transfer_index <= (transfer_index + 1) mod transfers_per_word;
      end if;
      partial_sum <= sum;
      total <= total + partial_sum;
      busy <= start or (busy and not data_value_unl_valid);
      done <= done or data_value_unl_valid;

      if kcd_reset = '1' then
        transfer_index <= 0;
        partial_sum <= (others => '0');
        total <= (others => '0');
        busy <= '0';
        done <= '0';
      end if;
    end if;
  end process accumulate;

end architecture rtl;
