-- Matches the values of one Parquet page at a time: a PLAIN data page or a dictionary page of byte arrays.
--
-- The input is the page's bytes as they are in the file, without the page header. The output is a stream of
-- records: the level words of level_splitter, then the result words of value_readout, and then one end record
-- with the value count and the faults.
--
-- After a fault, the lane discards the rest of the page's input and outputs the end record. The page's other
-- records are then invalid, and the next page is unaffected.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity page_lane is
  generic (
    -- The matcher's pattern groups, at most 32, and its latency.
    group_count : positive;
    latency     : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    -- page must be stable from start until the end record is accepted. The next start can follow in the cycle
    -- after that.
    start : in    std_ulogic;
    page  : in    page_t;

    -- See decompressor.
    in_valid : in    std_ulogic;
    in_ready : out   std_ulogic;
    in_data  : in    line_t;
    in_first : in    natural range 0 to line_bytes;
    in_stop  : in    natural range 0 to line_bytes;
    in_last  : in    std_ulogic;

    -- The ports of a matcher with beat_bytes lanes, and for each group whether an empty value matches.
    matcher_valid     : out   std_ulogic;
    matcher_bytes     : out   beat_t;
    matcher_starts    : out   std_ulogic_vector(beat_bytes - 1 downto 0);
    matched           : in    std_ulogic_vector(group_count * beat_bytes - 1 downto 0);
    empty_row_matches : in    std_ulogic_vector(group_count - 1 downto 0);

    out_valid : out   std_ulogic;
    out_ready : in    std_ulogic;
    out_kind  : out   record_kind_t;
    out_word  : out   word_t;
    -- Valid with the end record.
    out_faults : out   page_faults_t
  );
end entity page_lane;

architecture rtl of page_lane is

  -- The cycles from has_capacity, through length_parser, the matcher and value_readout, to a push.
  constant slack : positive := latency + 4;

  type state_t is (idle, running, draining_input, reporting);

  signal state          : state_t;
  signal is_idle        : std_ulogic;
  signal datapath_reset : std_ulogic;
  signal expects_input  : std_ulogic;
  signal is_discarding  : std_ulogic;
  signal in_transfer    : std_ulogic;
  signal value_count    : page_size_t := (others => '0');
  signal is_at_limit    : std_ulogic := '0';
  signal has_fault      : std_ulogic;

  signal checksum_done     : std_ulogic;
  signal checksum_is_equal : std_ulogic;

  signal decompressor_ready  : std_ulogic;
  signal decompressor_faults : page_faults_t;
  signal beat_valid          : std_ulogic;
  signal beat_ready          : std_ulogic;
  signal beat_data           : beat_t;
  signal beat_last           : std_ulogic;

  signal has_long_levels : std_ulogic;
  signal level_valid     : std_ulogic;
  signal level_word      : word_t;
  signal parser_valid    : std_ulogic;
  signal parser_ready    : std_ulogic;

  signal is_past_end    : std_ulogic;
  signal gaps           : std_ulogic_vector(beat_bytes - 1 downto 0);
  signal has_bad_utf8   : std_ulogic;
  signal value_valid    : std_ulogic;
  signal value_lane     : unsigned(3 downto 0);
  signal value_is_empty : std_ulogic;
  signal page_ends      : std_ulogic;
  signal result_valid   : std_ulogic;
  signal result_word    : word_t;
  signal results_done   : std_ulogic;

  signal has_capacity : std_ulogic;
  signal push         : std_ulogic;
  -- The kind and the word of a record.
  signal entry  : std_ulogic_vector(record_kind_t'length + word_t'length - 1 downto 0);
  signal queued : std_ulogic_vector(entry'range);

begin

  in_ready    <= decompressor_ready or is_discarding;
  in_transfer <= in_valid and in_ready;
  out_kind    <= queued(queued'high downto word_t'length);
  out_word    <= queued(word_t'range);

  sequence_page : process (clk) is
    variable new_faults : page_faults_t;
  begin
    if rising_edge(clk) then
      new_faults := decompressor_faults;
      new_faults(bad_length_fault) := is_past_end;
      new_faults(long_levels_fault) := has_long_levels;
      new_faults(bad_utf8_fault) := has_bad_utf8 and page.is_text;
      -- Values are at least 2 cycles apart, so is_at_limit is current.
      new_faults(too_many_values_fault) := value_valid and is_at_limit;
      is_at_limit <= to_logic(value_count = page.max_value_count);
      if value_valid = '1' then
        value_count <= value_count + 1;
      end if;

      if in_transfer = '1' and in_last = '1' then
        expects_input <= '0';
      end if;
      is_discarding <= to_logic(state = draining_input) and expects_input and not (in_transfer and in_last);

      -- The last level word precedes the first value.
      push <= level_valid or result_valid;
      entry <= levels_record & level_word when level_valid = '1' else results_record & result_word;

      case state is
        when idle =>
          if start = '1' then
            out_faults <= no_faults;
            has_fault <= '0';
            value_count <= (others => '0');
            expects_input <= '1';
            is_idle <= '0';
            datapath_reset <= '0';
            state <= running;
          end if;

        when running =>
          if has_fault = '0' then
            out_faults <= new_faults;
            has_fault <= or new_faults;
          end if;
          if has_fault = '1' or results_done = '1' then
            datapath_reset <= '1';
            state <= draining_input;
          end if;

        when draining_input =>
          if checksum_done = '1' then
            out_faults(bad_checksum_fault) <= page.has_checksum and not checksum_is_equal;
            state <= reporting;
          end if;

        when reporting =>
          entry <= end_record & std_ulogic_vector(resize(value_count, word_t'length));
          if has_capacity = '1' then
            push <= '1';
            is_idle <= '1';
            state <= idle;
          end if;
      end case;

      if reset = '1' then
        state <= idle;
        is_idle <= '1';
        datapath_reset <= '1';
        is_discarding <= '0';
        push <= '0';
      end if;
    end if;
  end process sequence_page;

  checksum : entity work.page_checksum
    port map (
      clk         => clk,
      reset       => is_idle,
      expected    => page.checksum,
      in_transfer => in_transfer,
      in_data     => in_data,
      in_first    => in_first,
      in_stop     => in_stop,
      in_last     => in_last,
      done        => checksum_done,
      is_equal    => checksum_is_equal
    );

  decompression : entity work.decompressor
    port map (
      clk       => clk,
      reset     => datapath_reset,
      page      => page,
      faults    => decompressor_faults,
      in_valid  => in_valid,
      in_ready  => decompressor_ready,
      in_data   => in_data,
      in_first  => in_first,
      in_stop   => in_stop,
      in_last   => in_last,
      out_valid => beat_valid,
      out_ready => beat_ready,
      out_data  => beat_data,
      out_last  => beat_last
    );

  levels : entity work.level_splitter
    port map (
      clk              => clk,
      reset            => datapath_reset,
      has_level_prefix => page.has_level_prefix,
      max_level_bytes  => page.level_bytes,
      is_too_long      => has_long_levels,
      in_valid         => beat_valid,
      in_ready         => beat_ready,
      in_data          => beat_data,
      out_valid        => parser_valid,
      out_ready        => parser_ready,
      has_capacity     => has_capacity,
      word_valid       => level_valid,
      word             => level_word
    );

  lengths : entity work.length_parser
    port map (
      clk                => clk,
      reset              => datapath_reset,
      uncompressed_bytes => page.uncompressed_bytes,
      has_level_prefix   => page.has_level_prefix,
      is_past_end        => is_past_end,
      in_valid           => parser_valid,
      in_ready           => parser_ready,
      in_data            => beat_data,
      in_last            => beat_last,
      has_capacity       => has_capacity,
      out_valid          => matcher_valid,
      out_bytes          => matcher_bytes,
      out_starts         => matcher_starts,
      out_gaps           => gaps,
      value_valid        => value_valid,
      value_lane         => value_lane,
      value_is_empty     => value_is_empty,
      page_ends          => page_ends
    );

  utf8 : entity work.utf8_checker
    port map (
      clk        => clk,
      reset      => datapath_reset,
      in_valid   => matcher_valid or page_ends,
      in_bytes   => matcher_bytes,
      in_gaps    => gaps,
      in_last    => page_ends,
      is_invalid => has_bad_utf8
    );

  readout : entity work.value_readout
    generic map (
      group_count => group_count, latency => latency
    )
    port map (
      clk               => clk,
      reset             => datapath_reset,
      value_valid       => value_valid,
      value_lane        => value_lane,
      value_is_empty    => value_is_empty,
      page_ends         => page_ends,
      matched           => matched,
      empty_row_matches => empty_row_matches,
      word_valid        => result_valid,
      word              => result_word,
      done              => results_done
    );

  record_fifo : entity work.stream_fifo
    generic map (
      width => entry'length, depth => 2 ** log2_ceil(slack + 8), slack => slack
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => push,
      in_data   => entry,
      has_room  => has_capacity,
      out_valid => out_valid,
      out_ready => out_ready,
      out_data  => queued
    );

end architecture rtl;
