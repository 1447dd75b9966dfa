-- Encodes words of match results as the 32-bit elements of the result buffer, and counts the matches.
--
-- A row is selected when any output is true or, with invert, when all outputs are false. A selection vector
-- lists the indices of the selected rows. A bitmap interleaves the outputs, with one 64-bit word per output
-- for each 64 rows. Bits after the last row are zero.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.string_pkg.all;

entity result_encoder is
  generic (
    output_count : positive;
    -- The rows processed per cycle, and the maximum element count of a transfer.
    lane_count : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;
    -- These must be stable between resets.
    as_bitmap : in    std_ulogic;
    invert    : in    std_ulogic;
    -- The running count of selected rows.
    match_count : out   unsigned(31 downto 0);

    in_valid : in    std_ulogic;
    in_ready : out   std_ulogic;
    -- Per output, the rows for which it is true and for which it is false. A null result sets neither bit.
    in_true  : in    vector_array(0 to output_count - 1)(row_word_t'range);
    in_false : in    vector_array(0 to output_count - 1)(row_word_t'range);
    -- The mask of the bits that are rows.
    in_rows : in    row_word_t;
    in_last : in    std_ulogic;

    out_valid : out   std_ulogic;
    out_ready : in    std_ulogic;
    out_data  : out   std_ulogic_vector(32 * lane_count - 1 downto 0);
    out_count : out   natural range 0 to lane_count;
    out_last  : out   std_ulogic
  );
end entity result_encoder;

architecture rtl of result_encoder is

  constant level_count          : natural := log2_ceil(lane_count);
  constant bitmap_element_count : positive := output_count * word_rows / 32;
  -- The cycles per word, and the bitmap elements sent per cycle.
  constant step_count        : positive := maximum(word_rows / lane_count,
                                                   divide_ceil(bitmap_element_count, lane_count));
  constant bitmap_lane_count : positive := divide_ceil(bitmap_element_count, step_count);

  constant bitmap_step_count : positive := divide_ceil(bitmap_element_count, bitmap_lane_count);

  subtype lane_mask_t is std_ulogic_vector(lane_count - 1 downto 0);

  type slice_t is record
    -- Set if the slice covers rows of the word, and thus advances first_row.
    has_rows     : std_ulogic;
    bitmap       : std_ulogic_vector(32 * bitmap_lane_count - 1 downto 0);
    bitmap_count : natural range 0 to bitmap_lane_count;
    last         : std_ulogic;
  end record slice_t;

  type slice_array is array (0 to level_count) of slice_t;

  function get_bitmap_count (
    step : natural;
    word_has_rows : std_ulogic
  ) return natural is
  begin
    if word_has_rows = '1' and step < bitmap_element_count / bitmap_lane_count then
      return bitmap_lane_count;
    elsif word_has_rows = '1' and step = bitmap_element_count / bitmap_lane_count then
      return bitmap_element_count mod bitmap_lane_count;
    end if;
    return 0;
  end function get_bitmap_count;

  signal advance : std_ulogic;

  -- The current word as slices, lowest first. A word takes step_count + 1 cycles, which allows in_ready to be
  -- registered.
  signal selected      : vector_array(0 to step_count - 1)(lane_mask_t'range);
  signal bitmap        : vector_array(0 to step_count - 1)(32 * bitmap_lane_count - 1 downto 0);
  signal word_has_rows : std_ulogic;
  signal last          : std_ulogic;
  signal step          : natural range 0 to step_count - 1;

  signal valid          : std_ulogic_vector(slice_array'range);
  signal slices         : slice_array;
  signal slice_selected : lane_mask_t;

  -- The compacted lane indices of the selected rows, their count, and the index of the row in lane 0.
  signal lane_indices   : unsigned_array(0 to lane_count - 1)(level_count downto 0);
  signal selected_count : natural range 0 to lane_count;
  signal first_row      : unsigned(31 downto 0);

begin

  advance <= out_ready or not out_valid;

  slice_word : process (clk) is
    variable match_bits    : row_word_t;
    variable any_true      : row_word_t;
    variable all_false     : row_word_t;
    variable selected_rows : std_ulogic_vector(lane_count * step_count - 1 downto 0);
    variable bitmap_words  : std_ulogic_vector(32 * bitmap_lane_count * step_count - 1 downto 0);
  begin
    if rising_edge(clk) then
      if in_ready = '1' then
        any_true := (others => '0');
        all_false := (others => '1');
        bitmap_words := (others => '0');
        for output in in_true'range loop
          any_true := any_true or in_true(output);
          all_false := all_false and in_false(output);
          match_bits := in_false(output) when invert = '1' else in_true(output);
          bitmap_words((output + 1) * word_rows - 1 downto output * word_rows) := in_rows and match_bits;
        end loop;
        match_bits := all_false when invert = '1' else any_true;
        selected_rows := (others => '0');
        selected_rows(row_word_t'range) := in_rows and match_bits;

        for index in 0 to step_count - 1 loop
          selected(index) <= element(selected_rows, index, lane_count);
          bitmap(index) <= element(bitmap_words, index mod bitmap_step_count, 32 * bitmap_lane_count);
        end loop;
        in_ready <= not in_valid;
        word_has_rows <= in_rows(0);
        last <= in_last;
      elsif advance = '1' then
        in_ready <= to_logic(step = step_count - 1);
        step <= 0 when step = step_count - 1 else step + 1;
      end if;

      if advance = '1' then
        valid <= not in_ready & valid(0 to level_count - 1);
        slice_selected <= selected(step);
        slices(0) <=
        (
          has_rows     => to_logic(step < word_rows / lane_count),
          bitmap       => bitmap(step),
          bitmap_count => get_bitmap_count(step, word_has_rows),
          last         => last and to_logic(step = step_count - 1)
        );
        for stage in 1 to level_count loop
          slices(stage) <= slices(stage - 1);
        end loop;
      end if;

      if reset = '1' then
        in_ready <= '1';
        step <= 0;
        valid <= (others => '0');
      end if;
    end if;
  end process slice_word;

  picker : entity work.lane_picker
    generic map (
      lane_count => lane_count
    )
    port map (
      clk            => clk,
      enable         => advance,
      selected       => slice_selected,
      lane_indices   => lane_indices,
      selected_count => selected_count
    );

  encode_slice : process (clk) is
    variable row_index   : unsigned(31 downto 0);
    variable bitmap_bits : unsigned(31 downto 0);
    variable slice       : slice_t;
  begin
    if rising_edge(clk) then
      if advance = '1' then
        slice := slices(slices'high);
        out_valid <= valid(valid'high);
        out_count <= slice.bitmap_count when as_bitmap = '1' else selected_count;
        out_last <= slice.last;
        for lane in 0 to lane_count - 1 loop
          row_index := first_row or resize(lane_indices(lane), 32);
          bitmap_bits := unsigned(element(slice.bitmap, lane mod bitmap_lane_count, 32));
          -- The lanes that a bitmap does not use take the low bits of row_index, so that they need no extra
          -- logic.
          if lane >= bitmap_lane_count then
            bitmap_bits(level_count - 1 downto 0) := row_index(level_count - 1 downto 0);
          end if;
          out_data(32 * lane + 31 downto 32 * lane) <= std_ulogic_vector(bitmap_bits) when as_bitmap = '1' else
                                                       std_ulogic_vector(row_index);
        end loop;

        if valid(valid'high) = '1' and slice.has_rows = '1' then
          first_row <= shift_left(shift_right(first_row, level_count) + 1, level_count);
          match_count <= match_count + selected_count;
        end if;
      end if;

      if reset = '1' then
        out_valid <= '0';
        first_row <= (others => '0');
        match_count <= (others => '0');
      end if;
    end if;
  end process encode_slice;

end architecture rtl;
