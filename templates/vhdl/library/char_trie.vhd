-- Tests a code point for membership in a large set. The latency is 2 cycles.
--
-- The bits above the lowest 12 select a page, the next 6 select a leaf of the page, and the lowest 6 select a
-- bit of the leaf. The trie is a separate entity so that a netlist contains its ROMs only once.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.bit_stream_pkg.all;

entity char_trie is
  generic (
    upper_bits : positive;
    -- The page index for each value of the upper bits.
    directory : integer_vector;
    -- 64 leaf indices per page.
    pages  : integer_vector;
    leaves : leaf_array
  );
  port (
    clk        : in    std_ulogic;
    code_point : in    unsigned(upper_bits + 11 downto 0);
    is_member  : out   std_ulogic
  );
end entity char_trie;

architecture rtl of char_trie is

  constant page_bits : positive := maximum(log2_ceil(pages'length / 64), 1);
  constant leaf_bits : positive := maximum(log2_ceil(leaves'length), 1);

  -- Returns entries as a ROM, padded with zeros to 2 ** address_bits words.
  function to_rom (
    entries : integer_vector;
    address_bits : positive;
    data_bits : positive
  ) return unsigned_array is
    variable rom : unsigned_array(0 to 2 ** address_bits - 1)(data_bits - 1 downto 0);
  begin
    rom := (others => (others => '0'));
    for address in 0 to entries'length - 1 loop
      rom(address) := to_unsigned(entries(entries'low + address), data_bits);
    end loop;
    return rom;
  end function to_rom;

  function flatten_leaves return integer_vector is
    variable bits : integer_vector(0 to 64 * leaves'length - 1);
  begin
    for address in bits'range loop
      bits(address) := boolean'pos(leaves(leaves'low + address / 64)(address mod 64) = '1');
    end loop;
    return bits;
  end function flatten_leaves;

  constant directory_rom : unsigned_array := to_rom(directory, upper_bits, page_bits);
  constant page_rom      : unsigned_array := to_rom(pages, page_bits + 6, leaf_bits);
  constant leaf_rom      : unsigned_array := to_rom(flatten_leaves, leaf_bits + 6, 1);

  signal page_address : unsigned(page_bits + 11 downto 0) := (others => '0');
  signal leaf_address : unsigned(leaf_bits + 5 downto 0) := (others => '0');

begin

  read_tables : process (clk) is
  begin
    if rising_edge(clk) then
      page_address <= directory_rom(to_integer(code_point(code_point'high downto 12))) & code_point(11 downto 0);
      leaf_address <= page_rom(to_integer(page_address(page_address'high downto 6))) & page_address(5 downto 0);
    end if;
  end process read_tables;

  is_member <= leaf_rom(to_integer(leaf_address))(0);

end architecture rtl;
