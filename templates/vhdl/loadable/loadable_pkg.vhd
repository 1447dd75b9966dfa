-- The program format of the loadable matcher.
--
-- A bank has one table word per byte value, with one bit per class of each of its cells, followed by one
-- configuration word per cell.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;

package loadable_pkg is

  constant bank_cells   : positive := 8;
  constant bank_words   : positive := 256 + bank_cells;
  constant cell_latency : positive := 4;
  constant bank_latency : positive := bank_cells * cell_latency;

  subtype program_word_t is std_ulogic_vector(31 downto 0);

  -- The bit indices of a cell's configuration word. The first four select the input markers: every lane, the
  -- previous cell's, the merged markers or the saved markers.
  constant from_anywhere : natural := 0;
  constant from_previous : natural := 1;
  constant from_merged   : natural := 2;
  constant from_saved    : natural := 3;
  -- A group starts in this cell. With merges_branch, the previous cell ended a branch of a group.
  constant opens_group   : natural := 4;
  constant merges_branch : natural := 5;
  -- One bit per step: enables each of the first three steps, and injects a marker into each of the four steps
  -- at the start of a row.
  constant step_0_enable   : natural := 6;
  constant step_0_at_start : natural := 9;
  -- The fourth step can be skipped, repeats its class, or repeats the classes of all four steps.
  constant is_optional      : natural := 13;
  constant repeats_class    : natural := 14;
  constant repeats_sequence : natural := 15;
  -- The cell's output markers are matches.
  constant is_accepting : natural := 16;
  -- In a bank's last cell: the bank outputs the matches, and an empty row matches.
  constant has_output        : natural := 17;
  constant matches_empty_row : natural := 18;

  -- The streams between adjacent cells. A marker bit is set in the lane of the last byte of a partial match.
  type cell_streams_t is record
    valid  : std_ulogic;
    starts : std_ulogic_vector;
    marker : std_ulogic_vector;
    -- The markers at the start of a group, and the markers at the ends of its previous branches.
    saved      : std_ulogic_vector;
    merged     : std_ulogic_vector;
    match_mask : std_ulogic_vector;
  end record cell_streams_t;

end package loadable_pkg;
