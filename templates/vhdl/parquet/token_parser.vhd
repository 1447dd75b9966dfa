-- Translates the compressed bytes of one page into operations for copy_scheduler.
--
-- A cursor moves through a token_window in steps of three kinds:
--
-- - A pair takes one cycle. Nearly all tokens of compressed text are in pairs.
-- - Any other header takes five cycles, because the cursor waits for the decoder.
-- - The literal after such a header takes one cycle per line.
--
-- Every step produces one operation, even if it is empty, and consumes at most 20 bytes. That bounds the
-- compressed bytes that the pending operations refer to.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity token_parser is
  port (
    clk : in    std_ulogic;
    -- Starts a page. page must be stable from the last cycle of the reset onward.
    reset : in    std_ulogic;
    page  : in    page_t;
    -- After a fault, the operations are undefined until the reset.
    faults : out   page_faults_t;

    -- The output stream of a buffer_reader.
    in_valid : in    std_ulogic;
    in_ready : out   std_ulogic;
    in_data  : in    line_t;
    in_first : in    natural range 0 to line_bytes;
    in_stop  : in    natural range 0 to line_bytes;
    in_last  : in    std_ulogic;

    -- The lines for the ring buffer. A literal's lines precede its operation.
    line_valid : out   std_ulogic;
    line_data  : out   line_t;

    -- Permits an operation 4 cycles later.
    has_capacity : in    std_ulogic;
    out_valid    : out   std_ulogic;
    operation    : out   operation_t := no_operation
  );
end entity token_parser;

architecture rtl of token_parser is

  constant window_lines : positive := 4;

  -- The stages of a step after the cursor's: 1 reads the header, 2 decodes it, and 3 forms the operation.
  subtype stages_t is std_ulogic_vector(1 to 3);

  signal enable     : std_ulogic;
  signal shift      : std_ulogic;
  signal is_padding : std_ulogic;

  -- The cursor, relative to the window's oldest line. The window shifts while the cursor is beyond that line.
  signal position    : unsigned(4 downto 0) := (others => '0');
  signal oldest_line : unsigned(ring_position_t'high - 3 downto 0) := (others => '0');

  signal is_pair       : std_ulogic;
  signal allows_pair   : std_ulogic;
  signal next_position : unsigned(position'range);

  -- At most one of these is set. None is set while the cursor waits for the decoder.
  signal is_starting    : std_ulogic;
  signal expects_pair   : std_ulogic;
  signal expects_header : std_ulogic;
  signal is_moving      : std_ulogic;

  -- While is_moving, the cursor advances by increment, then by the remaining lines, and then by the tail.
  signal increment       : unsigned(3 downto 0) := (others => '0');
  signal remaining_lines : unsigned(no_token.literal_lines'length downto 0) := (others => '0');
  signal has_lines       : std_ulogic;
  signal remaining_tail  : unsigned(3 downto 0) := (others => '0');
  signal is_skipping     : std_ulogic;
  signal is_in_literal   : std_ulogic;
  signal resumes_pairs   : std_ulogic;

  signal pair_steps    : stages_t;
  signal header_steps  : stages_t;
  signal literal_steps : stages_t;
  signal step_lane     : unsigned(2 downto 0) := (others => '0');
  signal step_starts   : unsigned_array(2 to 3)(ring_position_t'range) := (others => (others => '0'));
  signal step_sizes    : unsigned_array(2 to 3)(position'range) := (others => (others => '0'));

  signal header      : header_t;
  signal reaches_end : std_ulogic;
  signal exceeds_end : std_ulogic;
  signal is_snappy   : std_ulogic;
  signal is_lz4      : std_ulogic;
  signal is_first    : std_ulogic;

  signal snappy_token   : token_t;
  signal lz4_token      : token_t;
  signal lz4_allows_end : std_ulogic;
  signal token          : token_t := no_token;
  signal is_end         : std_ulogic;
  signal is_bad_end     : std_ulogic;

begin

  enable   <= (in_valid or is_padding) and has_capacity;
  shift    <= enable and (position(4) or position(3));
  in_ready <= has_capacity and (position(4) or position(3)) and not is_padding;

  window : entity work.token_window
    port map (
      clk           => clk,
      reset         => reset,
      codec         => page.codec,
      shift         => shift,
      in_data       => in_data,
      in_stop       => in_stop,
      in_last       => in_last,
      is_padding    => is_padding,
      newest_line   => line_data,
      pair_position => position(3 downto 0),
      is_pair       => is_pair,
      allows_pair   => allows_pair,
      next_position => next_position,
      header_lane   => step_lane,
      header        => header,
      reaches_end   => reaches_end,
      exceeds_end   => exceeds_end
    );

  move_cursor : process (clk) is
    variable is_step       : std_ulogic;
    variable skipped_bytes : page_size_t;
  begin
    if rising_edge(clk) then
      line_valid <= shift;
      if shift = '1' then
        oldest_line <= oldest_line + 1;
      end if;

      is_step := enable and not position(4);
      step_lane <= position(2 downto 0);
      pair_steps <= (is_step and expects_pair and is_pair) & pair_steps(1 to 2);
      header_steps <= (is_step and (expects_header or (expects_pair and not is_pair))) & header_steps(1 to 2);
      literal_steps <= (enable and is_in_literal) & literal_steps(1 to 2);

      if enable = '1' then
        if position(4) = '1' then
          position(4 downto 3) <= position(3) & not position(3);
        elsif expects_pair = '1' then
          position <= next_position;
          expects_pair <= allows_pair;
          expects_header <= is_pair and not allows_pair;
        else
          position <= '0' & (('0' & position(2 downto 0)) + increment);
          expects_header <= '0';
        end if;
      end if;

      if is_moving = '1' and enable = '1' then
        is_in_literal <= not is_skipping;
        if has_lines = '1' then
          increment <= to_unsigned(line_bytes, increment'length);
          remaining_lines <= remaining_lines - 1;
          has_lines <= or remaining_lines(remaining_lines'high downto 1);
        else
          increment <= remaining_tail;
          remaining_tail <= (others => '0');
          if (or remaining_tail) = '0' then
            is_moving <= '0';
            is_skipping <= '0';
            is_in_literal <= '0';
            expects_pair <= resumes_pairs;
            expects_header <= not resumes_pairs;
          end if;
        end if;
      end if;

      if header_steps(3) = '1' and is_end = '0' then
        is_moving <= '1';
        increment <= '0' & token.header_bytes;
        remaining_lines <= '0' & token.literal_lines;
        has_lines <= or token.literal_lines;
        remaining_tail <= token.literal_tail;
        resumes_pairs <= token.allows_pair;
      end if;

      -- The first move fills the window, and skips the bytes that precede the compressed data.
      if is_starting = '1' and in_valid = '1' then
        is_starting <= '0';
        is_moving <= '1';
        increment <= to_unsigned(in_first, increment'length);
      end if;

      if reset = '1' then
        skipped_bytes := page.level_bytes and not page.has_level_prefix;
        remaining_lines <= ('0' & skipped_bytes(page_size_t'high downto 3)) + window_lines;
        has_lines <= '1';
        remaining_tail <= '0' & skipped_bytes(2 downto 0);
        increment <= (others => '0');
        position <= (others => '0');
        oldest_line <= to_unsigned(2 ** oldest_line'length - window_lines, oldest_line'length);
        is_starting <= '1';
        is_skipping <= '1';
        expects_pair <= '0';
        expects_header <= '0';
        is_moving <= '0';
        is_in_literal <= '0';
        resumes_pairs <= '0';
        line_valid <= '0';
        pair_steps <= (others => '0');
        header_steps <= (others => '0');
        literal_steps <= (others => '0');
      end if;
    end if;
  end process move_cursor;

  snappy : entity work.snappy_decoder
    port map (
      clk                => clk,
      reset              => reset,
      uncompressed_bytes => page.uncompressed_bytes,
      valid              => header_steps(2),
      is_pair            => pair_steps(2),
      header             => header,
      token              => snappy_token
    );

  lz4 : entity work.lz4_decoder
    port map (
      clk        => clk,
      reset      => reset,
      valid      => header_steps(2) or pair_steps(2),
      header     => header,
      token      => lz4_token,
      allows_end => lz4_allows_end
    );

  form_operation : process (clk) is
    variable literal_length : unsigned(position'length downto 0);
  begin
    if rising_edge(clk) then
      is_snappy <= to_logic(page.codec = snappy_codec);
      is_lz4 <= to_logic(page.codec = lz4_codec);
      step_starts(2) <= oldest_line & step_lane;
      step_starts(3) <= step_starts(2);
      step_sizes <= (position - step_lane, step_sizes(2));

      if is_snappy = '1' then
        token <= snappy_token;
      elsif is_lz4 = '1' then
        token <= lz4_token;
      else
        -- An uncompressed page is one literal without a header.
        token <= no_token;
        token.literal_lines <= page.uncompressed_bytes(page_size_t'high downto 3);
        token.literal_tail <= '0' & page.uncompressed_bytes(2 downto 0);
        token.faults(wrong_size_fault) <= not is_first;
      end if;
      if literal_steps(2) = '1' then
        token.header_bytes <= "000";
      end if;
      is_first <= is_first and not header_steps(2);
      is_end <= header_steps(2) and reaches_end;
      is_bad_end <= exceeds_end or (is_lz4 and not lz4_allows_end);

      literal_length := ('0' & step_sizes(3)) - token.header_bytes;
      out_valid <= pair_steps(3) or header_steps(3) or literal_steps(3);
      operation.copy_length <= token.copy_length and not (literal_steps(3) or is_end);
      operation.copy_offset <= token.copy_offset;
      operation.literal_length <= literal_length(position'range) and not literal_length(literal_length'high);
      operation.literal_position <= step_starts(3) + token.header_bytes;
      operation.is_last <= is_end;

      faults <= token.faults and header_steps(3);
      if is_end = '1' then
        faults <= (bad_token_fault => is_bad_end, others => '0');
      end if;
      faults(bad_offset_fault) <= out_valid and (or operation.copy_length) and (nor operation.copy_offset);

      if reset = '1' then
        is_first <= '1';
        is_end <= '0';
        out_valid <= '0';
        faults <= no_faults;
      end if;
    end if;
  end process form_operation;

end architecture rtl;
