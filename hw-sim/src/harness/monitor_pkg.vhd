-- The functions with which a simulator samples the streams of a custom kernel.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

package fletchgen_monitor_pkg is

  -- Returns data with zeros in the lanes that contain no element.
  function mask_unused_lanes (
    data : std_ulogic_vector;
    lane_count : positive;
    dvalid : std_ulogic;
    count : std_ulogic_vector
  ) return std_ulogic_vector;

  -- Returns the sum of the 32-bit lanes of lengths.
  function sum_length_lanes (
    lengths : std_ulogic_vector
  ) return std_ulogic_vector;

  -- Returns the 32 bits that Sample::decode reads. levels is last, dvalid, ready and valid.
  function encode_stream_sample (
    levels : std_ulogic_vector(3 downto 0);
    count : std_ulogic_vector;
    is_payload_changed : boolean
  ) return std_ulogic_vector;

end package fletchgen_monitor_pkg;

package body fletchgen_monitor_pkg is

  -- As in the readers and writers, every level other than '1' counts as '0'.
  function to_binary (
    levels : std_ulogic_vector
  ) return std_ulogic_vector is
    variable bits : std_ulogic_vector(levels'length - 1 downto 0);
  begin
    bits := levels;
    -- pragma translate_off
    for position in bits'range loop
      bits(position) := '1' when bits(position) = '1' else '0';
    end loop;
    -- pragma translate_on
    return bits;
  end function to_binary;

  function mask_unused_lanes (
    data : std_ulogic_vector;
    lane_count : positive;
    dvalid : std_ulogic;
    count : std_ulogic_vector
  ) return std_ulogic_vector is
    constant lane_bits : positive := data'length / lane_count;
    variable masked    : std_ulogic_vector(data'length - 1 downto 0);
  begin
    masked := data;
    for lane in 0 to lane_count - 1 loop
      if dvalid /= '1' or unsigned(count) <= lane then
        masked((lane + 1) * lane_bits - 1 downto lane * lane_bits) := (others => '0');
      end if;
    end loop;
    return masked;
  end function mask_unused_lanes;

  function sum_length_lanes (
    lengths : std_ulogic_vector
  ) return std_ulogic_vector is
    variable bits : std_ulogic_vector(lengths'length - 1 downto 0);
    variable sum  : unsigned(31 downto 0);
  begin
    bits := to_binary(lengths);
    sum  := (others => '0');
    for lane in 0 to lengths'length / 32 - 1 loop
      sum := sum + unsigned(bits(32 * lane + 31 downto 32 * lane));
    end loop;
    return std_ulogic_vector(sum);
  end function sum_length_lanes;

  function encode_stream_sample (
    levels : std_ulogic_vector(3 downto 0);
    count : std_ulogic_vector;
    is_payload_changed : boolean
  ) return std_ulogic_vector is
    variable sample : std_ulogic_vector(31 downto 0);
  begin
    sample                              := (others => '0');
    sample(3 downto 0)                  := to_binary(levels);
    sample(9)                           := '1' when is_payload_changed else '0';
    sample(15 + count'length downto 16) := to_binary(count);
    -- pragma translate_off
    for position in levels'range loop
      sample(4 + position) := '1' when is_x(levels(position)) else '0';
    end loop;
    sample(8) := '1' when is_x(count) else '0';
    -- pragma translate_on
    return sample;
  end function encode_stream_sample;

end package body fletchgen_monitor_pkg;
