-- Types and functions shared by the library and by custom kernels.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

package common_pkg is

  type vector_array is array (natural range <>) of std_ulogic_vector;

  type unsigned_array is array (natural range <>) of unsigned;

  -- The leaves of a character trie: one bit for each of 64 consecutive code points.
  type leaf_array is array (natural range <>) of std_ulogic_vector(63 downto 0);

  -- Returns ceil(log2(count)), the width of an index into count items.
  function log2_ceil (
    count : positive
  ) return natural;

  function divide_ceil (
    dividend : natural;
    divisor : positive
  ) return natural;

  function to_logic (
    condition : boolean
  ) return std_ulogic;

  -- Returns value mod modulus. modulus must be a power of two.
  function modulo (
    value : unsigned;
    modulus : positive
  ) return natural;

  -- Returns the slice of width bits at the given index of vector. Index 0 is the least significant slice.
  function element (
    vector : std_ulogic_vector;
    index : natural;
    width : positive
  ) return std_ulogic_vector;

  -- Returns a mask of width bits in which the lowest count bits are set.
  function lanes_below (
    count : natural;
    width : positive
  ) return std_ulogic_vector;

  -- Wide comparisons that combine their LUT outputs with a carry chain. The tree that synthesis would infer
  -- has twice the area.
  function equals (
    left : unsigned;
    right : unsigned
  ) return std_ulogic;

  function is_zero (
    value : unsigned
  ) return std_ulogic;

end package common_pkg;

package body common_pkg is

  function log2_ceil (
    count : positive
  ) return natural is
    variable bits : natural;
  begin
    bits := 0;
    while 2 ** bits < count loop
      bits := bits + 1;
    end loop;
    return bits;
  end function log2_ceil;

  function divide_ceil (
    dividend : natural;
    divisor : positive
  ) return natural is
  begin
    return (dividend + divisor - 1) / divisor;
  end function divide_ceil;

  function to_logic (
    condition : boolean
  ) return std_ulogic is
  begin
    if condition then
      return '1';
    end if;
    return '0';
  end function to_logic;

  function modulo (
    value : unsigned;
    modulus : positive
  ) return natural is
  begin
    if modulus = 1 then
      return 0;
    end if;
    return to_integer(resize(value, log2_ceil(modulus)));
  end function modulo;

  function element (
    vector : std_ulogic_vector;
    index : natural;
    width : positive
  ) return std_ulogic_vector is
    constant bits   : std_ulogic_vector(vector'length - 1 downto 0) := vector;
    constant result : std_ulogic_vector(width - 1 downto 0) := bits((index + 1) * width - 1 downto index * width);
  begin
    return result;
  end function element;

  function lanes_below (
    count : natural;
    width : positive
  ) return std_ulogic_vector is
    constant ones : unsigned(width - 1 downto 0) := (others => '1');
  begin
    return not std_ulogic_vector(shift_left(ones, to_integer(to_unsigned(count, log2_ceil(width + 1)))));
  end function lanes_below;

  function reduce_and (
    vector : unsigned;
    bits_per_lut : positive
  ) return std_ulogic is
    constant bits        : unsigned(vector'length - 1 downto 0) := vector;
    variable lut_outputs : unsigned(divide_ceil(bits'length, bits_per_lut) downto 0);
  begin
    lut_outputs := (others => '0');
    for lut in 0 to lut_outputs'high - 1 loop
      lut_outputs(lut) := and bits(minimum((lut + 1) * bits_per_lut - 1, bits'high) downto lut * bits_per_lut);
    end loop;
    lut_outputs := lut_outputs + 1;
    return lut_outputs(lut_outputs'high);
  end function reduce_and;

  function equals (
    left : unsigned;
    right : unsigned
  ) return std_ulogic is
  begin
    return reduce_and(left xnor right, 3);
  end function equals;

  function is_zero (
    value : unsigned
  ) return std_ulogic is
  begin
    return reduce_and(not value, 6);
  end function is_zero;

end package body common_pkg;
