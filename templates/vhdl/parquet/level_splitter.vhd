-- Outputs the definition levels at the start of a version 1 page, with their length prefix, as 32-bit words.
--
-- The splitter only gates the handshake of the beats: a beat passes after its level words have been output.
-- length_parser then skips the levels like a value, and checks that they end within the page.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity level_splitter is
  port (
    clk : in    std_ulogic;
    -- Starts a page, and samples has_level_prefix.
    reset            : in    std_ulogic;
    has_level_prefix : in    std_ulogic;
    max_level_bytes  : in    page_size_t;
    -- Set until the reset if the length prefix exceeds max_level_bytes. No word is output then.
    is_too_long : out   std_ulogic;

    in_valid  : in    std_ulogic;
    in_ready  : out   std_ulogic;
    in_data   : in    beat_t;
    out_valid : out   std_ulogic;
    out_ready : in    std_ulogic;

    -- Permits a word in the next cycle. The bytes of the last word that follow the levels are undefined.
    has_capacity : in    std_ulogic;
    word_valid   : out   std_ulogic;
    word         : out   word_t
  );
end entity level_splitter;

architecture rtl of level_splitter is

  type state_t is (reading_length, comparing_length, checking_length, sending_words, waiting_for_beat, finished);

  signal state      : state_t;
  signal is_passing : std_ulogic;
  signal word_index : unsigned(1 downto 0);
  -- The number of level bytes after the current word, minus 1. The top bit is set at the last word.
  signal remaining_bytes : unsigned(page_size_t'length downto 0) := (others => '0');

begin

  in_ready  <= out_ready and is_passing;
  out_valid <= in_valid and is_passing;

  split_levels : process (clk) is
  begin
    if rising_edge(clk) then
      word <= extract_bytes(in_data, word_index & "00", 4);
      word_valid <= '0';

      case state is
        when reading_length =>
          state <= comparing_length when in_valid = '1' else reading_length;

        when comparing_length =>
          is_too_long <= to_logic(unsigned(word) > max_level_bytes);
          remaining_bytes <= resize(unsigned(word(page_size_t'range)), remaining_bytes'length) - 1;
          state <= checking_length;

        when checking_length =>
          state <= finished when is_too_long = '1' else sending_words;

        when sending_words =>
          if in_valid = '1' and has_capacity = '1' then
            word_valid <= '1';
            word_index <= word_index + 1;
            remaining_bytes <= remaining_bytes - 4;
            if remaining_bytes(remaining_bytes'high) = '1' then
              is_passing <= '1';
              state <= finished;
            elsif word_index = 3 then
              is_passing <= '1';
              state <= waiting_for_beat;
            end if;
          end if;

        when waiting_for_beat =>
          if out_ready = '1' then
            is_passing <= '0';
            state <= sending_words;
          end if;

        when finished =>
          null;
      end case;

      if reset = '1' then
        state <= reading_length when has_level_prefix = '1' else finished;
        is_passing <= not has_level_prefix;
        word_index <= (others => '0');
        is_too_long <= '0';
        word_valid <= '0';
      end if;
    end if;
  end process split_levels;

end architecture rtl;
