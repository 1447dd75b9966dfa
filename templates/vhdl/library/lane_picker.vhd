-- Compacts the indices of the selected lanes into an ascending list. The latency is log2(lane_count) enabled
-- cycles. Each level concatenates the lists of adjacent blocks, as in a merge sort.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;

entity lane_picker is
  generic (
    lane_count : positive
  );
  port (
    clk      : in    std_ulogic;
    enable   : in    std_ulogic;
    selected : in    std_ulogic_vector(lane_count - 1 downto 0);
    -- Only the first selected_count entries are valid.
    lane_indices   : out   unsigned_array(0 to lane_count - 1)(log2_ceil(lane_count) downto 0);
    selected_count : out   natural range 0 to lane_count
  );
end entity lane_picker;

architecture rtl of lane_picker is

  constant level_count : natural := log2_ceil(lane_count);

  type level_array is array (0 to level_count) of unsigned_array(lane_indices'range)(level_count downto 0);

  -- Level n has blocks of 2 ** n lanes. The count of a block is stored in its first lane.
  signal index_lists : level_array := (others => (others => (others => '0')));
  signal counts      : level_array := (others => (others => (others => '0')));

begin

  single_lanes : for lane in lane_indices'range generate
    counts(0)(lane)      <= (0 => selected(lane), others => '0');
    index_lists(0)(lane) <= (others => '0');
  end generate single_lanes;

  lane_indices   <= index_lists(level_count);
  selected_count <= to_integer(counts(level_count)(0));

  blocks : for level in 1 to level_count generate

    merge_halves : process (clk) is
      constant half_size : positive := 2 ** (level - 1);
      variable base_lane : natural;
      variable low_count : unsigned(level - 1 downto 0);
      variable low_mask  : std_ulogic_vector(half_size - 1 downto 0);
      variable high_list : unsigned_array(0 to half_size - 1)(level_count downto 0);
    begin
      if rising_edge(clk) then
        if enable = '1' then
          counts(level) <= (others => (others => '0'));
          for pair in 0 to lane_count / (2 * half_size) - 1 loop
            base_lane := 2 * half_size * pair;
            low_count := counts(level - 1)(base_lane)(low_count'range);
            counts(level)(base_lane)(level downto 0) <= ('0' & low_count) +
                                                        counts(level - 1)(base_lane + half_size)(low_count'range);

            -- The list of the upper half, rotated so that it starts where the list of the lower half ends.
            high_list := index_lists(level - 1)(base_lane + half_size to base_lane + 2 * half_size - 1);
            for shift_bit in 0 to level - 2 loop
              if low_count(shift_bit) = '1' then
                high_list := high_list(half_size - 2 ** shift_bit to half_size - 1) &
                             high_list(0 to half_size - 2 ** shift_bit - 1);
              end if;
            end loop;

            low_mask := lanes_below(to_integer(low_count), half_size);
            for slot in high_list'range loop
              high_list(slot)(level - 1) := '1';
              index_lists(level)(base_lane + slot) <= index_lists(level - 1)(base_lane + slot)
                                                      when low_mask(slot) = '1' else high_list(slot);
              index_lists(level)(base_lane + half_size + slot) <= high_list(slot);
            end loop;
          end loop;
        end if;
      end if;
    end process merge_halves;

  end generate blocks;

end architecture rtl;
