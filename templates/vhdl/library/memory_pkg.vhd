-- The commands of the buffer readers and writers, and their interface to the AXI4 port.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

package memory_pkg is

  subtype address_t is unsigned(63 downto 0);

  -- The index of an element in a buffer, or of a byte in a column's values.
  subtype index_t is unsigned(31 downto 0);

  -- The maximum burst length: a power of two, and at most 4 KiB. No burst crosses a multiple of burst_beats
  -- beats, so none crosses a 4 KiB boundary. Set by --burst-beats.
  constant burst_beats : positive := 16;

  -- The number of beats that must be outstanding to hide the read latency at one beat per cycle: a power of
  -- two, and at least 4 * burst_beats. Derived from --read-latency.
  constant outstanding_beats : positive := 512;

  -- The write bursts that can await a response in a kernel that writes one beat per cycle. A response is
  -- assumed to have the read latency, so this is 2 * outstanding_beats / burst_beats. The factor 2 covers
  -- the margin by which a writer stalls early.
  constant max_write_bursts : positive := 64;

  -- The elements first to last - 1 of the buffer at address, which must be a multiple of the element size.
  type buffer_command_t is record
    valid   : std_ulogic;
    address : address_t;
    first   : index_t;
    last    : index_t;
  end record buffer_command_t;

  -- An AXI address channel, without its constant signals.
  type burst_t is record
    valid   : std_ulogic;
    address : address_t;
    -- The beat count minus 1, as in AXI.
    length : unsigned(7 downto 0);
  end record burst_t;

  type burst_array is array (natural range <>) of burst_t;

  constant no_burst : burst_t := ('0', (others => '0'), (others => '0'));

  -- The buffers of a string column. The accompanying command specifies the row range.
  type string_column_t is record
    offsets_address : address_t;
    -- Set for 64-bit offsets, whose upper 32 bits must be zero.
    wide_offsets : std_ulogic;
    -- The address of the byte at first_offset.
    values_address : address_t;
    -- The start offset of the first row, and the end offset of the last row.
    first_offset : index_t;
    last_offset  : index_t;
  end record string_column_t;

end package memory_pkg;
