-- The packed string stream, in which one beat contains the bytes of several rows.
--
-- Row ends are reported in groups, with one lane per row. A transfer pairs one beat with one group, and the
-- next transfer advances either the beat or the group, never both. A beat is thus repeated when more rows end
-- in it than a group has lanes. The stream takes one cycle per beat of values and one per group of offsets,
-- the same rate as the bus.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;

package string_pkg is

  type row_ends_t is record
    -- The mask of the group's lanes that are rows.
    rows : std_ulogic_vector;
    -- The mask of the rows that end within this beat, or immediately before its first byte.
    ending : std_ulogic_vector;
    -- For each row in ending: the byte lane after its last byte, and whether the row is empty.
    stops : unsigned_array;
    empty : std_ulogic_vector;
    -- Set in the last transfer of this beat, of this group, and of the command, respectively.
    beat_done  : std_ulogic;
    group_done : std_ulogic;
    last       : std_ulogic;
  end record row_ends_t;

  -- Returns the width of an element of stops.
  function stop_bits (
    beat_bytes : positive
  ) return positive;

  -- An offset plus a skew, such that the low bits are a byte lane and the high bits are a beat index.
  subtype value_position_t is unsigned(index_t'length downto 0);

  function position_of (
    offset : index_t;
    skew : natural
  ) return value_position_t;

  -- The rows per word of match results or validity bits.
  constant word_rows : positive := 64;

  subtype row_word_t is std_ulogic_vector(word_rows - 1 downto 0);

end package string_pkg;

package body string_pkg is

  function stop_bits (
    beat_bytes : positive
  ) return positive is
  begin
    return maximum(log2_ceil(beat_bytes), 1);
  end function stop_bits;

  function position_of (
    offset : index_t;
    skew : natural
  ) return value_position_t is
  begin
    return ('0' & offset) + skew;
  end function position_of;

end package body string_pkg;
