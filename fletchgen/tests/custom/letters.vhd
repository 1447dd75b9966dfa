-- Counts the letters a to z in a column of strings.
--
-- Follows the conventions of typical Fletcher kernels: it has no validity port, latches an output,
-- derives done from its own state, does not support an empty range, and waits for the reset strobe.

library ieee;
use ieee.std_logic_1164.all;
use ieee.std_logic_misc.all;
use ieee.numeric_std.all;
use work.Letters_pkg.all;

ENTITY Letters IS
  GENERIC (INDEX_WIDTH : integer := 32; TAG_WIDTH : integer := 1);
  PORT(
    kcd_clk, kcd_reset          : in  std_logic;
    Text_line_valid             : in  std_logic;
    Text_line_ready             : out std_logic;
    Text_line_dvalid            : in  std_logic;
    Text_line_last              : in  std_logic;
    Text_line_length            : in  std_logic_vector(31 downto 0);
    Text_line_count             : in  std_logic_vector(0 downto 0);
    Text_line_chars_valid       : in  std_logic;
    Text_line_chars_ready       : out std_logic;
    Text_line_chars_dvalid      : in  std_logic;
    Text_line_chars_last        : in  std_logic;
    Text_line_chars             : in  std_logic_vector(31 downto 0);
    Text_line_chars_count       : in  std_logic_vector(2 downto 0);
    Text_line_unl_valid         : in  std_logic;
    Text_line_unl_ready         : out std_logic;
    Text_line_unl_tag           : in  std_logic_vector(TAG_WIDTH-1 downto 0);
    Text_line_cmd_valid         : out std_logic;
    Text_line_cmd_ready         : in  std_logic;
    Text_line_cmd_firstIdx      : out std_logic_vector(INDEX_WIDTH-1 downto 0);
    Text_line_cmd_lastIdx       : out std_logic_vector(INDEX_WIDTH-1 downto 0);
    Text_line_cmd_tag           : out std_logic_vector(TAG_WIDTH-1 downto 0);
    start, stop, reset          : in  std_logic;
    idle, busy, done            : out std_logic;
    result                      : out std_logic_vector(63 downto 0);
    Text_firstidx, Text_lastidx : in  std_logic_vector(31 downto 0);
    weight                      : in  std_logic_vector(39 downto 0); -- value added per letter (port (x))
    strings                     : out std_logic_vector(15 downto 0);
    tagged                      : out std_logic
  );
END Letters;

architecture Implementation of Letters is
  type state_t is (WAITING, COMMANDING, COUNTING, FINISHED);
  signal state : state_t;
  signal total : unsigned(63 downto 0);
  signal string_count : unsigned(15 downto 0);
  signal unlocked : std_logic;
begin
  result  <= std_logic_vector(total);
  strings <= std_logic_vector(string_count);

  Text_line_ready        <= '1';
  Text_line_unl_ready    <= '1';
  Text_line_cmd_valid    <= '1' when state = COMMANDING else '0';
  Text_line_cmd_firstIdx <= Text_firstIdx;
  Text_line_cmd_lastIdx  <= Text_lastIdx;
  Text_line_cmd_tag      <= (others => '1');

  process (all) begin
    idle <= '0';
    busy <= '0';
    done <= '0';
    case state is
      when WAITING    => idle <= '1';
      when COMMANDING => busy <= '1';
      when COUNTING   => busy <= '1'; Text_line_chars_ready <= '1';
      when FINISHED   => done <= unlocked; busy <= not unlocked;
    end case;
  end process;

  process (kcd_clk) begin
    if rising_edge(kcd_clk) then
      if Text_line_unl_valid = '1' then
        unlocked <= '1';
        tagged <= and_reduce(Text_line_unl_tag);
      end if;
      if state = WAITING and start = '1' then
        state <= COMMANDING;
        unlocked <= '0';
        tagged <= '0';
        total <= (others => '0');
        string_count <= (others => '0');
      elsif state = COMMANDING and Text_line_cmd_ready = '1' then
        state <= COUNTING;
      elsif state = COUNTING and Text_line_chars_valid = '1' then
        total <= total + resize(unsigned(weight) * count_letters(Text_line_chars, Text_line_chars_count), 64);
        string_count <= string_count + Text_line_chars_last;
        if Text_line_chars_last = '1' and string_count + 1 = unsigned(Text_lastidx) - unsigned(Text_firstidx) then
          state <= FINISHED;
        end if;
      elsif reset = '1' then
        state <= WAITING;
      end if;
    end if;
  end process;
end architecture;
