-- Samples a matcher's results at the last byte of each value, and packs them into 32-bit words.
--
-- A value occupies group_count bits, rounded up to a power of two. The first value is in the lowest bits, and
-- the unused bits of the last word are undefined.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity value_readout is
  generic (
    -- The matcher's pattern groups, at most 32, and its latency.
    group_count : positive;
    latency     : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    -- The outputs of length_parser.
    value_valid    : in    std_ulogic;
    value_lane     : in    unsigned(3 downto 0);
    value_is_empty : in    std_ulogic;
    page_ends      : in    std_ulogic;

    matched           : in    std_ulogic_vector(group_count * beat_bytes - 1 downto 0);
    empty_row_matches : in    std_ulogic_vector(group_count - 1 downto 0);

    -- word_valid follows value_valid, and done follows page_ends, after latency + 2 cycles.
    word_valid : out   std_ulogic;
    word       : out   word_t := (others => '0');
    done       : out   std_ulogic
  );
end entity value_readout;

architecture rtl of value_readout is

  constant value_bits : positive := 2 ** log2_ceil(group_count);

  -- Not part of the sideband, so that a reset of one cycle discards every value in the pipeline.
  signal valid_stages : std_ulogic_vector(1 to latency + 1);
  signal end_stages   : std_ulogic_vector(1 to latency + 1);
  -- value_is_empty and value_lane.
  signal sideband : std_ulogic_vector(4 downto 0);
  signal results  : std_ulogic_vector(group_count - 1 downto 0);
  -- One-hot: the index of the next value in word.
  signal slot_mask : std_ulogic_vector(word'length / value_bits - 1 downto 0);

begin

  sideband_delay : entity work.delay_line
    generic map (
      width => sideband'length, latency => latency
    )
    port map (
      clk     => clk,
      data    => value_is_empty & std_ulogic_vector(value_lane),
      delayed => sideband
    );

  pack_results : process (clk) is
    variable match_stream : std_ulogic_vector(beat_bytes - 1 downto 0);
  begin
    if rising_edge(clk) then
      valid_stages <= value_valid & valid_stages(1 to latency);
      end_stages <= page_ends & end_stages(1 to latency);
      for index in results'range loop
        match_stream := element(matched, index, beat_bytes);
        results(index) <= empty_row_matches(index) when sideband(4) = '1' else
                          match_stream(to_integer(unsigned(sideband(3 downto 0))));
      end loop;

      -- A page that has values ends with one.
      word_valid <= valid_stages(latency + 1) and (slot_mask(slot_mask'high) or end_stages(latency + 1));
      done <= end_stages(latency + 1);
      if valid_stages(latency + 1) = '1' then
        slot_mask <= slot_mask(slot_mask'high - 1 downto 0) & slot_mask(slot_mask'high);
        for slot in slot_mask'range loop
          if slot_mask(slot) = '1' then
            word(slot * value_bits + group_count - 1 downto slot * value_bits) <= results;
          end if;
        end loop;
      end if;

      if reset = '1' then
        valid_stages <= (others => '0');
        end_stages <= (others => '0');
        slot_mask <= (0 => '1', others => '0');
        word_valid <= '0';
        done <= '0';
      end if;
    end if;
  end process pack_results;

end architecture rtl;
