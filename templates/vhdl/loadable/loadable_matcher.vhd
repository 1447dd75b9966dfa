-- A matcher whose patterns are loaded at run time. Each bank outputs the matches of one pattern group, or all
-- zeros.
--
-- The latency is bank_count * bank_latency + 2 cycles. A load replaces every table and every configuration
-- word.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.loadable_pkg.all;

entity loadable_matcher is
  generic (
    lane_count : positive;
    bank_count : positive
  );
  port (
    clk : in    std_ulogic;

    -- A load is a pulse of load_restart, followed by the program's words in order.
    load_restart : in    std_ulogic;
    load_valid   : in    std_ulogic;
    load_word    : in    program_word_t;

    in_valid    : in    std_ulogic;
    in_bytes    : in    std_ulogic_vector(8 * lane_count - 1 downto 0);
    in_starts   : in    std_ulogic_vector(lane_count - 1 downto 0);
    out_valid   : out   std_ulogic := '0';
    out_matched : out   std_ulogic_vector(bank_count * lane_count - 1 downto 0);
    -- The result of each bank for an empty row, which has no byte and thus no bit in out_matched.
    empty_row_matches : out   std_ulogic_vector(bank_count - 1 downto 0)
  );
end entity loadable_matcher;

architecture rtl of loadable_matcher is

  subtype streams_t is cell_streams_t(
    starts(lane_count - 1 downto 0),
    marker(lane_count - 1 downto 0),
    saved(lane_count - 1 downto 0),
    merged(lane_count - 1 downto 0),
    match_mask(lane_count - 1 downto 0));

  type streams_array is array (0 to bank_count) of streams_t;

  constant no_lanes : std_ulogic_vector(lane_count - 1 downto 0) := (others => '0');

  -- The bank that is being loaded, one-hot, and the word index within that bank.
  signal load_bank  : std_ulogic_vector(0 to bank_count - 1) := (others => '0');
  signal load_index : unsigned(8 downto 0) := (others => '0');

  signal valid   : std_ulogic := '0';
  signal starts  : std_ulogic_vector(in_starts'range);
  signal bytes   : vector_array(0 to bank_count)(in_bytes'range);
  signal streams : streams_array;

begin

  bytes(0)   <= in_bytes;
  streams(0) <= (valid, starts, no_lanes, no_lanes, no_lanes, no_lanes);

  track_load : process (clk) is
  begin
    if rising_edge(clk) then
      valid <= in_valid;
      starts <= in_starts;
      out_valid <= streams(bank_count).valid;

      if load_restart = '1' then
        load_bank <= (0 => '1', others => '0');
        load_index <= (others => '0');
      elsif load_valid = '1' and load_index = bank_words - 1 then
        load_bank <= load_bank srl 1;
        load_index <= (others => '0');
      elsif load_valid = '1' then
        load_index <= load_index + 1;
      end if;
    end if;
  end process track_load;

  each_bank : for bank in 0 to bank_count - 1 generate
    signal table_write  : std_ulogic := '0';
    signal config_write : std_ulogic := '0';
    signal byte_value   : unsigned(7 downto 0) := (others => '0');
    signal word         : program_word_t;
    signal matched      : std_ulogic_vector(lane_count - 1 downto 0);
  begin
    decode_load : process (clk) is
    begin
      if rising_edge(clk) then
        table_write <= load_valid and load_bank(bank) and not load_index(8);
        config_write <= load_valid and load_bank(bank) and load_index(8);
        byte_value <= load_index(7 downto 0);
        word <= load_word;
      end if;
    end process decode_load;

    cells : entity work.loadable_bank
      generic map (
        lane_count => lane_count
      )
      port map (
        clk               => clk,
        table_write       => table_write,
        config_write      => config_write,
        byte_value        => byte_value,
        word              => word,
        bytes             => bytes(bank),
        in_streams        => streams(bank),
        out_streams       => streams(bank + 1),
        matched           => matched,
        empty_row_matches => empty_row_matches(bank)
      );

    byte_delay : entity work.delay_line
      generic map (
        width => in_bytes'length, latency => bank_latency
      )
      port map (
        clk     => clk,
        data    => bytes(bank),
        delayed => bytes(bank + 1)
      );

    result_delay : entity work.delay_line
      generic map (
        width => lane_count, latency => (bank_count - 1 - bank) * bank_latency
      )
      port map (
        clk     => clk,
        data    => matched,
        delayed => out_matched((bank + 1) * lane_count - 1 downto bank * lane_count)
      );
  end generate each_bank;

end architecture rtl;
