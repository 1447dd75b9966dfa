-- Eight cells of the loadable matcher, with one copy of their class table per lane.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.bit_stream_pkg.all;
  use work.loadable_pkg.all;

entity loadable_bank is
  generic (
    lane_count : positive
  );
  port (
    clk : in    std_ulogic;

    -- Writes word to the table at byte_value, or shifts it into the configuration words, which are loaded in
    -- cell order.
    table_write  : in    std_ulogic;
    config_write : in    std_ulogic;
    byte_value   : in    unsigned(7 downto 0);
    word         : in    program_word_t;

    -- Arrives one cycle before the corresponding in_streams.
    bytes       : in    std_ulogic_vector(8 * lane_count - 1 downto 0);
    in_streams  : in    cell_streams_t(
      starts(lane_count - 1 downto 0),
      marker(lane_count - 1 downto 0),
      saved(lane_count - 1 downto 0),
      merged(lane_count - 1 downto 0),
      match_mask(lane_count - 1 downto 0));
    out_streams : out   cell_streams_t(
      starts(lane_count - 1 downto 0),
      marker(lane_count - 1 downto 0),
      saved(lane_count - 1 downto 0),
      merged(lane_count - 1 downto 0),
      match_mask(lane_count - 1 downto 0));
    -- One cycle after out_streams: the matches of the pattern group that ends in this bank, or all zeros if
    -- none does.
    matched           : out   std_ulogic_vector(lane_count - 1 downto 0);
    empty_row_matches : out   std_ulogic
  );
end entity loadable_bank;

architecture rtl of loadable_bank is

  subtype streams_t is cell_streams_t(
    starts(lane_count - 1 downto 0),
    marker(lane_count - 1 downto 0),
    saved(lane_count - 1 downto 0),
    merged(lane_count - 1 downto 0),
    match_mask(lane_count - 1 downto 0));

  type streams_array is array (0 to bank_cells) of streams_t;

  signal config_words  : vector_array(0 to bank_cells - 1)(program_word_t'range) := (others => (others => '0'));
  signal ram_outputs   : std_ulogic_vector(32 * lane_count - 1 downto 0);
  signal entries       : std_ulogic_vector(ram_outputs'range);
  signal streams       : streams_array;
  signal output_enable : std_ulogic;

begin

  each_lane : for lane in 0 to lane_count - 1 generate
    signal table : vector_array(0 to 255)(program_word_t'range);
  begin
    access_table : process (clk) is
    begin
      if rising_edge(clk) then
        if table_write = '1' then
          table(to_integer(byte_value)) <= word;
        end if;
        ram_outputs(32 * lane + 31 downto 32 * lane) <= table(to_integer(unsigned(element(bytes, lane, 8))));
      end if;
    end process access_table;
  end generate each_lane;

  each_cell : for cell in 0 to bank_cells - 1 generate
    signal classes : vector_array(0 to 3)(lane_count - 1 downto 0);
  begin
    each_class : for class in classes'range generate
      signal undelayed_class : std_ulogic_vector(lane_count - 1 downto 0);
    begin
      undelayed_class <= select_lanes(entries, 32, 4 * cell + class);

      delay : entity work.delay_line
        generic map (
          width => lane_count, latency => cell * cell_latency
        )
        port map (
          clk     => clk,
          data    => undelayed_class,
          delayed => classes(class)
        );
    end generate each_class;

    cell_logic : entity work.loadable_cell
      generic map (
        lane_count => lane_count
      )
      port map (
        clk         => clk,
        config_word => config_words(cell),
        in_streams  => streams(cell),
        classes     => classes,
        out_streams => streams(cell + 1)
      );
  end generate each_cell;

  streams(0)    <= in_streams;
  output_enable <= config_words(config_words'high)(has_output);

  empty_row_matches <= config_words(config_words'high)(matches_empty_row);

  forward_streams : process (all) is
  begin
    out_streams <= streams(bank_cells);
    out_streams.match_mask <= streams(bank_cells).match_mask and not output_enable;
  end process forward_streams;

  update_registers : process (clk) is
  begin
    if rising_edge(clk) then
      -- Registers the block RAM's output, whose clock-to-output delay is too long for further logic.
      entries <= ram_outputs;
      matched <= streams(bank_cells).match_mask when output_enable = '1' else (others => '0');
      if config_write = '1' then
        config_words <= config_words(1 to config_words'high) & word;
      end if;
    end if;
  end process update_registers;

end architecture rtl;
