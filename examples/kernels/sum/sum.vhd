-- Sums and counts the non-null numbers, at eight per cycle.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

entity sum is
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

    valid_count : out   std_logic_vector(31 downto 0);

    numbers_firstidx : in    std_logic_vector(31 downto 0);
    numbers_lastidx  : in    std_logic_vector(31 downto 0);

    numbers_number_valid        : in    std_logic;
    numbers_number_ready        : out   std_logic;
    numbers_number_dvalid       : in    std_logic;
    numbers_number_last         : in    std_logic;
    numbers_number_validity     : in    std_logic_vector(7 downto 0);
    numbers_number              : in    std_logic_vector(511 downto 0);
    numbers_number_count        : in    std_logic_vector(3 downto 0);
    numbers_number_cmd_valid    : out   std_logic;
    numbers_number_cmd_ready    : in    std_logic;
    numbers_number_cmd_firstidx : out   std_logic_vector(index_width - 1 downto 0);
    numbers_number_cmd_lastidx  : out   std_logic_vector(index_width - 1 downto 0);
    numbers_number_cmd_tag      : out   std_logic_vector(tag_width - 1 downto 0);
    numbers_number_unl_valid    : in    std_logic;
    numbers_number_unl_ready    : out   std_logic;
    numbers_number_unl_tag      : in    std_logic_vector(tag_width - 1 downto 0)
  );
end entity sum;

architecture rtl of sum is

  constant lane_count : positive := numbers_number_validity'length;

  signal total       : signed(result'range);
  signal total_count : unsigned(valid_count'range);

begin

  -- Commands are queued, so the first is accepted immediately.
  numbers_number_cmd_valid    <= start;
  numbers_number_cmd_firstidx <= numbers_firstidx;
  numbers_number_cmd_lastidx  <= numbers_lastidx;
  numbers_number_cmd_tag      <= (others => '0');
  numbers_number_unl_ready    <= '1';
  numbers_number_ready        <= '1';

  idle        <= not busy;
  result      <= std_logic_vector(total);
  valid_count <= std_logic_vector(total_count);

  accumulate : process (kcd_clk) is
    variable partial_sum   : signed(total'range);
    variable partial_count : natural range 0 to lane_count;
  begin
    if rising_edge(kcd_clk) then
      partial_sum := (others => '0');
      partial_count := 0;
      for lane in 0 to lane_count - 1 loop
        if lane < unsigned(numbers_number_count) and numbers_number_validity(lane) = '1' then
          partial_sum := partial_sum + signed(numbers_number(64 * lane + 63 downto 64 * lane));
          partial_count := partial_count + 1;
        end if;
      end loop;
      if numbers_number_valid = '1' then
        total <= total + partial_sum;
        total_count <= total_count + partial_count;
      end if;
      busy <= start or (busy and not numbers_number_unl_valid);
      done <= done or numbers_number_unl_valid;

      if kcd_reset = '1' then
        total <= (others => '0');
        total_count <= (others => '0');
        busy <= '0';
        done <= '0';
      end if;
    end if;
  end process accumulate;

end architecture rtl;
