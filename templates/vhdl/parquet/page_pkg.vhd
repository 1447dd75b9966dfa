-- The types and the dimensions that the blocks of a Parquet page lane share.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;

package page_pkg is

  -- A lane accepts one line of compressed bytes per cycle, and produces one beat of uncompressed bytes. The
  -- first byte is in bits 7 to 0.
  constant line_bytes : positive := 8;
  constant beat_bytes : positive := 16;

  subtype line_t is std_ulogic_vector(8 * line_bytes - 1 downto 0);

  subtype beat_t is std_ulogic_vector(8 * beat_bytes - 1 downto 0);

  subtype word_t is std_ulogic_vector(31 downto 0);

  -- A byte count or a value count within one page.
  subtype page_size_t is unsigned(27 downto 0);

  -- Each codec other than these two is the identity.
  subtype codec_t is std_ulogic_vector(1 downto 0);

  constant snappy_codec : codec_t := "01";
  constant lz4_codec    : codec_t := "10";

  type page_t is record
    codec : codec_t;
    -- Set for a version 1 page with definition levels. They precede the values in the uncompressed data,
    -- with a 4-byte length prefix, and level_bytes is the maximum of that length. Otherwise, level_bytes
    -- bytes precede the compressed data, as the levels of a version 2 page do, and are only checksummed.
    has_level_prefix : std_ulogic;
    level_bytes      : page_size_t;
    -- The exact size of the decompressor's output.
    uncompressed_bytes : page_size_t;
    max_value_count    : page_size_t;
    -- Set if the values must be valid UTF-8.
    is_text      : std_ulogic;
    has_checksum : std_ulogic;
    checksum     : word_t;
  end record page_t;

  -- The bit indices of page_faults_t.
  constant bad_checksum_fault    : natural := 0;
  constant bad_token_fault       : natural := 1;
  constant bad_offset_fault      : natural := 2;
  constant far_offset_fault      : natural := 3;
  constant wrong_size_fault      : natural := 4;
  constant bad_length_fault      : natural := 5;
  constant too_many_values_fault : natural := 6;
  constant long_levels_fault     : natural := 7;
  constant bad_utf8_fault        : natural := 8;

  subtype page_faults_t is std_ulogic_vector(8 downto 0);

  constant no_faults : page_faults_t := (others => '0');

  -- The content of a word that a lane outputs.
  subtype record_kind_t is std_ulogic_vector(1 downto 0);

  constant results_record : record_kind_t := "00";
  constant levels_record  : record_kind_t := "01";
  constant end_record     : record_kind_t := "10";

  -- A page's descriptor in memory has these words. The page is the bytes from first_byte to stop_byte - 1.
  constant first_byte_word         : natural := 0;
  constant stop_byte_word          : natural := 1;
  constant uncompressed_bytes_word : natural := 2;
  constant max_value_count_word    : natural := 3;
  constant level_bytes_word        : natural := 4;
  constant checksum_word           : natural := 5;
  -- From bit 0: codec, has_level_prefix, has_checksum and is_text.
  constant format_word : natural := 6;
  -- The low 21 bits identify the page in its records.
  constant tag_word         : natural := 7;
  constant descriptor_words : positive := 8;

  -- A record in memory. From bit 0: the word, the page's tag, the faults of an end record, and the kind.
  subtype record_t is std_ulogic_vector(63 downto 0);

  -- A stage of the shift register that carries the records of all lanes. A lane may fill a free slot.
  type slot_t is record
    is_free   : std_ulogic;
    is_filled : std_ulogic;
    content   : record_t;
  end record slot_t;

  type slot_array is array (natural range <>) of slot_t;

  -- A distance into the 64 KiB history.
  subtype copy_offset_t is unsigned(15 downto 0);

  subtype copy_length_t is unsigned(8 downto 0);

  -- A byte position in the ring buffer that contains the most recent compressed lines.
  subtype ring_position_t is unsigned(9 downto 0);

  -- The longest token header is a Snappy tag with four further bytes.
  subtype header_t is std_ulogic_vector(39 downto 0);

  -- A decoded header, which occupies header_bytes bytes. It is followed by a literal of
  -- literal_lines * line_bytes + literal_tail bytes.
  type token_t is record
    header_bytes  : unsigned(2 downto 0);
    copy_length   : copy_length_t;
    copy_offset   : copy_offset_t;
    literal_lines : unsigned(page_size_t'high - 3 downto 0);
    literal_tail  : unsigned(3 downto 0);
    -- Set if a pair can follow the literal. See token_window.
    allows_pair : std_ulogic;
    faults      : page_faults_t;
  end record token_t;

  constant no_token : token_t :=
  (
    "000",
    (others => '0'),
    (others => '0'),
    (others => '0'),
    x"0",
    '0',
    no_faults
  );

  -- A copy followed by a literal, either of which can be empty. The last operation of a page is empty.
  type operation_t is record
    copy_length      : copy_length_t;
    copy_offset      : copy_offset_t;
    literal_length   : unsigned(4 downto 0);
    literal_position : ring_position_t;
    is_last          : std_ulogic;
  end record operation_t;

  constant no_operation : operation_t := ((others => '0'), (others => '0'), "00000", (others => '0'), '0');

  -- The number of cycles after an operation during which copy_engine cannot read that operation's output.
  constant hazard_cycles : positive := 2;

  function get_byte (
    bytes : std_ulogic_vector;
    index : natural
  ) return unsigned;

  -- Moves each byte up by distance lanes, with wraparound.
  function rotate_bytes (
    bytes : std_ulogic_vector;
    distance : unsigned
  ) return std_ulogic_vector;

  -- Returns the byte_count bytes that start at the lane first. bytes must contain them for every value of
  -- first.
  function extract_bytes (
    bytes : std_ulogic_vector;
    first : unsigned;
    byte_count : positive
  ) return std_ulogic_vector;

  -- Returns the bytes of selected in the lanes that are set in mask, and those of other in the remaining
  -- lanes.
  function blend_bytes (
    mask : std_ulogic_vector;
    selected : std_ulogic_vector;
    other : std_ulogic_vector
  ) return std_ulogic_vector;

end package page_pkg;

package body page_pkg is

  function get_byte (
    bytes : std_ulogic_vector;
    index : natural
  ) return unsigned is
  begin
    return unsigned(element(bytes, index, 8));
  end function get_byte;

  function rotate_bytes (
    bytes : std_ulogic_vector;
    distance : unsigned
  ) return std_ulogic_vector is
    constant bits   : unsigned(distance'length - 1 downto 0) := distance;
    variable result : std_ulogic_vector(bytes'length - 1 downto 0);
  begin
    result := bytes;
    for shift_bit in bits'range loop
      if bits(shift_bit) = '1' then
        result := result rol 8 * 2 ** shift_bit;
      end if;
    end loop;
    return result;
  end function rotate_bytes;

  function extract_bytes (
    bytes : std_ulogic_vector;
    first : unsigned;
    byte_count : positive
  ) return std_ulogic_vector is
    constant bits   : unsigned(first'length - 1 downto 0) := first;
    variable result : std_ulogic_vector(bytes'length - 1 downto 0);
  begin
    result := bytes;
    for shift_bit in bits'range loop
      if bits(shift_bit) = '1' then
        result := result srl 8 * 2 ** shift_bit;
      end if;
    end loop;
    return result(8 * byte_count - 1 downto 0);
  end function extract_bytes;

  function blend_bytes (
    mask : std_ulogic_vector;
    selected : std_ulogic_vector;
    other : std_ulogic_vector
  ) return std_ulogic_vector is
    constant lanes  : std_ulogic_vector(mask'length - 1 downto 0) := mask;
    variable result : std_ulogic_vector(other'length - 1 downto 0);
  begin
    result := other;
    for lane in lanes'range loop
      if lanes(lane) = '1' then
        result(8 * lane + 7 downto 8 * lane) := element(selected, lane, 8);
      end if;
    end loop;
    return result;
  end function blend_bytes;

end package body page_pkg;
