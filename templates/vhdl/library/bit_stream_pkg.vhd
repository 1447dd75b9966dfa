-- Operations on bit streams: vectors with one bit per byte of a beat. Lane 0 is the earliest byte.

library ieee;
  use ieee.std_logic_1164.all;

library work;
  use work.common_pkg.all;

package bit_stream_pkg is

  -- A transition between two states of a state_loop.
  type transition_t is record
    source : natural;
    target : natural;
  end record transition_t;

  type transition_array is array (natural range <>) of transition_t;

  -- Returns one stream per bit of a nibble. first_bit is 0 for the low nibble and 4 for the high nibble.
  function extract_nibbles (
    bytes : std_ulogic_vector;
    first_bit : natural
  ) return vector_array;

  -- Returns the mask of the lanes in which nibble equals one of the hexadecimal digits.
  function match_nibble (
    nibble : vector_array;
    digits : string
  ) return std_ulogic_vector;

  -- Returns stream with the lanes in lane_mask cleared. Before a register, this maps to the register's
  -- synchronous reset and needs no LUT.
  function clear_lanes (
    stream : std_ulogic_vector;
    lane_mask : std_ulogic_vector
  ) return std_ulogic_vector;

  -- Returns stream delayed by byte_count lanes. tail contains the bits that precede lane 0.
  function delay_stream (
    stream : std_ulogic_vector;
    tail : std_ulogic_vector;
    byte_count : natural
  ) return std_ulogic_vector;

  -- Returns the tail for the next beat: the last tail'length bits up to the end of stream.
  function update_tail (
    stream : std_ulogic_vector;
    tail : std_ulogic_vector
  ) return std_ulogic_vector;

  -- Returns the lanes first_lane, first_lane + stride, and so on, of stream.
  function select_lanes (
    stream : std_ulogic_vector;
    stride : positive;
    first_lane : natural
  ) return std_ulogic_vector;

end package bit_stream_pkg;

package body bit_stream_pkg is

  function extract_nibbles (
    bytes : std_ulogic_vector;
    first_bit : natural
  ) return vector_array is
    variable result : vector_array(0 to 3)(bytes'length / 8 - 1 downto 0);
  begin
    for bit_index in result'range loop
      result(bit_index) := select_lanes(bytes, 8, first_bit + bit_index);
    end loop;
    return result;
  end function extract_nibbles;

  function match_nibble (
    nibble : vector_array;
    digits : string
  ) return std_ulogic_vector is
    constant hex_digits : string(1 to 16) := "0123456789ABCDEF";
    variable is_equal   : std_ulogic_vector(nibble(0)'range);
    variable result     : std_ulogic_vector(nibble(0)'range);
  begin
    result := (others => '0');
    for digit in digits'range loop
      for value in 0 to 15 loop
        if digits(digit) = hex_digits(value + 1) then
          is_equal := (others => '1');
          for bit_index in 0 to 3 loop
            if value / 2 ** bit_index mod 2 = 1 then
              is_equal := is_equal and nibble(bit_index);
            else
              is_equal := is_equal and not nibble(bit_index);
            end if;
          end loop;
          result := result or is_equal;
        end if;
      end loop;
    end loop;
    return result;
  end function match_nibble;

  function clear_lanes (
    stream : std_ulogic_vector;
    lane_mask : std_ulogic_vector
  ) return std_ulogic_vector is
    constant clear_mask : std_ulogic_vector(lane_mask'length - 1 downto 0) := lane_mask;
    variable result     : std_ulogic_vector(clear_mask'range);
  begin
    result := stream;
    for lane in result'range loop
      result(lane) := '0' when clear_mask(lane) = '1' else result(lane);
    end loop;
    return result;
  end function clear_lanes;

  function delay_stream (
    stream : std_ulogic_vector;
    tail : std_ulogic_vector;
    byte_count : natural
  ) return std_ulogic_vector is
    constant window : std_ulogic_vector(stream'length + tail'length - 1 downto 0) := stream & tail;
  begin
    return window(window'high - byte_count downto tail'length - byte_count);
  end function delay_stream;

  function update_tail (
    stream : std_ulogic_vector;
    tail : std_ulogic_vector
  ) return std_ulogic_vector is
    constant window : std_ulogic_vector(stream'length + tail'length - 1 downto 0) := stream & tail;
  begin
    return window(window'high downto stream'length);
  end function update_tail;

  function select_lanes (
    stream : std_ulogic_vector;
    stride : positive;
    first_lane : natural
  ) return std_ulogic_vector is
    constant stream_bits : std_ulogic_vector(stream'length - 1 downto 0) := stream;
    variable result      : std_ulogic_vector(divide_ceil(stream'length - first_lane, stride) - 1 downto 0);
  begin
    for lane in result'range loop
      result(lane) := stream_bits(first_lane + lane * stride);
    end loop;
    return result;
  end function select_lanes;

end package body bit_stream_pkg;
