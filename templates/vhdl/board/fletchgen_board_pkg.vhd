-- The framing of a board's serial link, and the word accesses that the frames request.
--
-- A frame consists of little-endian 32-bit words, followed by their CRC-32. As in PPP, flag_byte terminates a
-- frame, and a flag_byte or escape_byte within it is sent as escape_byte followed by that byte with bit 5
-- inverted. Both ends thus resynchronize at the next frame after corruption, without a timeout.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

package fletchgen_board_pkg is

  subtype byte_t is std_ulogic_vector(7 downto 0);

  subtype word_t is std_ulogic_vector(31 downto 0);

  constant flag_byte   : byte_t := x"7E";
  constant escape_byte : byte_t := x"7D";
  constant escape_mask : byte_t := x"20";

  constant crc_initial : word_t := x"FFFFFFFF";
  -- The CRC remainder of a valid frame, including its CRC field.
  constant crc_residue : word_t := x"DEBB20E3";

  function update_crc (
    crc : word_t;
    data : byte_t
  ) return word_t;

  -- The top two bits of an address select its region.
  constant memory_region   : natural := 0;
  constant register_region : natural := 1;
  constant control_region  : natural := 2;

  -- valid pulses for one cycle. The other fields are stable until the reply.
  type request_t is record
    valid    : std_ulogic;
    is_write : std_ulogic;
    address  : unsigned(29 downto 0);
    data     : word_t;
  end record request_t;

  -- valid pulses for one cycle, and data is valid only in that cycle.
  type reply_t is record
    valid : std_ulogic;
    data  : word_t;
  end record reply_t;

  type request_array is array (memory_region to control_region) of request_t;

  type reply_array is array (memory_region to control_region) of reply_t;

end package fletchgen_board_pkg;

package body fletchgen_board_pkg is

  function update_crc (
    crc : word_t;
    data : byte_t
  ) return word_t is
    constant polynomial : word_t := x"EDB88320";
    variable remainder  : word_t;
  begin
    remainder := crc xor (x"000000" & data);
    for step in data'range loop
      remainder := ('0' & remainder(31 downto 1)) xor (polynomial and remainder(0));
    end loop;
    return remainder;
  end function update_crc;

end package body fletchgen_board_pkg;
