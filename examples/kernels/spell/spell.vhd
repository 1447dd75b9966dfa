-- Writes each number as a string of decimal digits. A null input produces a null output.
--
-- The double dabble algorithm converts the number to BCD at one bit per cycle. Leading zeros are
-- then removed.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

entity spell is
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

    numbers_firstidx : in    std_logic_vector(31 downto 0);
    numbers_lastidx  : in    std_logic_vector(31 downto 0);

    numbers_number_valid        : in    std_logic;
    numbers_number_ready        : out   std_logic;
    numbers_number_dvalid       : in    std_logic;
    numbers_number_last         : in    std_logic;
    numbers_number_validity     : in    std_logic;
    numbers_number              : in    std_logic_vector(31 downto 0);
    numbers_number_cmd_valid    : out   std_logic;
    numbers_number_cmd_ready    : in    std_logic;
    numbers_number_cmd_firstidx : out   std_logic_vector(index_width - 1 downto 0);
    numbers_number_cmd_lastidx  : out   std_logic_vector(index_width - 1 downto 0);
    numbers_number_cmd_tag      : out   std_logic_vector(tag_width - 1 downto 0);
    numbers_number_unl_valid    : in    std_logic;
    numbers_number_unl_ready    : out   std_logic;
    numbers_number_unl_tag      : in    std_logic_vector(tag_width - 1 downto 0);

    words_firstidx : in    std_logic_vector(31 downto 0);
    words_lastidx  : in    std_logic_vector(31 downto 0);

    words_word_valid        : out   std_logic;
    words_word_ready        : in    std_logic;
    words_word_dvalid       : out   std_logic;
    words_word_last         : out   std_logic;
    words_word_validity     : out   std_logic;
    words_word_length       : out   std_logic_vector(31 downto 0);
    words_word_count        : out   std_logic_vector(0 downto 0);
    words_word_cmd_valid    : out   std_logic;
    words_word_cmd_ready    : in    std_logic;
    words_word_cmd_firstidx : out   std_logic_vector(index_width - 1 downto 0);
    words_word_cmd_lastidx  : out   std_logic_vector(index_width - 1 downto 0);
    words_word_cmd_tag      : out   std_logic_vector(tag_width - 1 downto 0);
    words_word_unl_valid    : in    std_logic;
    words_word_unl_ready    : out   std_logic;
    words_word_unl_tag      : in    std_logic_vector(tag_width - 1 downto 0);

    words_word_chars_valid  : out   std_logic;
    words_word_chars_ready  : in    std_logic;
    words_word_chars_dvalid : out   std_logic;
    words_word_chars_last   : out   std_logic;
    words_word_chars        : out   std_logic_vector(127 downto 0);
    words_word_chars_count  : out   std_logic_vector(4 downto 0)
  );
end entity spell;

architecture rtl of spell is

  constant max_digits : positive := 10;

  type state_t is (receiving, converting, trimming, sending);

  type digit_array is array (0 to max_digits - 1) of unsigned(3 downto 0);

  signal state     : state_t;
  signal number    : std_logic_vector(31 downto 0);
  signal bit_index : natural range 0 to 31;
  -- The most significant digit is at index 0.
  signal digits : digit_array;
  signal length : natural range 0 to max_digits;

begin

  numbers_number_cmd_valid    <= start;
  numbers_number_cmd_firstidx <= numbers_firstidx;
  numbers_number_cmd_lastidx  <= numbers_lastidx;
  numbers_number_cmd_tag      <= (others => '0');
  numbers_number_unl_ready    <= '1';
  numbers_number_ready        <= '1' when state = receiving else
                                 '0';

  words_word_cmd_valid    <= start;
  words_word_cmd_firstidx <= words_firstidx;
  words_word_cmd_lastidx  <= words_lastidx;
  words_word_cmd_tag      <= (others => '0');
  words_word_unl_ready    <= '1';
  words_word_length       <= std_logic_vector(to_unsigned(length, 32));
  words_word_count        <= "1";
  words_word_chars_dvalid <= words_word_dvalid and words_word_validity;
  words_word_chars_count  <= std_logic_vector(to_unsigned(length, words_word_chars_count'length));
  words_word_chars_last   <= '1';

  idle   <= not busy;
  result <= (others => '0');

  encode_ascii : process (all) is
  begin
    words_word_chars <= (others => '0');
    for index in digits'range loop
      words_word_chars(8 * index + 7 downto 8 * index) <= x"3" & std_logic_vector(digits(index));
    end loop;
  end process encode_ascii;

  convert : process (kcd_clk) is
    variable carry : std_logic;
    variable digit : unsigned(3 downto 0);
  begin
    if rising_edge(kcd_clk) then
      words_word_valid <= words_word_valid and not words_word_ready;
      words_word_chars_valid <= words_word_chars_valid and not words_word_chars_ready;

      case state is
        when receiving =>
          number <= numbers_number;
          bit_index <= 31;
          digits <= (others => (others => '0'));
          length <= max_digits when numbers_number_validity = '1' else 0;
          words_word_validity <= numbers_number_validity;
          words_word_dvalid <= numbers_number_dvalid;
          words_word_last <= numbers_number_last;
          state <= converting when numbers_number_valid = '1' else receiving;

        when converting =>
          -- Doubles the BCD value and adds the next bit.
          carry := number(bit_index);
          for index in digits'reverse_range loop
            digit := digits(index) + 3 when digits(index) >= 5 else digits(index);
            digits(index) <= digit(2 downto 0) & carry;
            carry := digit(3);
          end loop;
          bit_index <= maximum(bit_index - 1, 0);
          state <= trimming when bit_index = 0 else converting;

        when trimming =>
          if length > 1 and digits(0) = 0 then
            digits(0 to max_digits - 2) <= digits(1 to max_digits - 1);
            length <= length - 1;
          else
            words_word_valid <= '1';
            words_word_chars_valid <= '1';
            state <= sending;
          end if;

        when sending =>
          state <= sending when words_word_valid = '1' or words_word_chars_valid = '1' else receiving;
      end case;
      busy <= start or (busy and not words_word_unl_valid);
      done <= done or words_word_unl_valid;

      if kcd_reset = '1' then
        state <= receiving;
        words_word_valid <= '0';
        words_word_chars_valid <= '0';
        busy <= '0';
        done <= '0';
      end if;
    end if;
  end process convert;

end architecture rtl;
