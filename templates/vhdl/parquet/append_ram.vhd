-- A ring buffer of bytes that is written sequentially, and read at any alignment.
--
-- The byte at position p is in bank p mod bank_count, and each bank has its own addresses. A read therefore
-- returns the bank_count bytes from read_position onward in a single access, in bank order.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity append_ram is
  generic (
    -- Powers of two.
    bank_count : positive;
    byte_count : positive
  );
  port (
    clk : in    std_ulogic;
    -- Sets the write position to 0.
    reset : in    std_ulogic;

    -- The banks to write, which must continue at the write position.
    write_mask : in    std_ulogic_vector(bank_count - 1 downto 0);
    write_data : in    std_ulogic_vector(8 * bank_count - 1 downto 0);

    -- read_data follows after 3 cycles. It includes the writes up to the cycle of read_position.
    read_position : in    unsigned(log2_ceil(byte_count) - 1 downto 0);
    read_data     : out   std_ulogic_vector(8 * bank_count - 1 downto 0)
  );
end entity append_ram;

architecture rtl of append_ram is

  constant bank_bits : natural := log2_ceil(bank_count);

  subtype row_t is unsigned(read_position'high - bank_bits downto 0);

  signal first_row  : row_t;
  signal second_row : row_t;

begin

  first_row  <= read_position(read_position'high downto bank_bits);
  second_row <= first_row + 1;

  each_bank : for bank in 0 to bank_count - 1 generate
    signal memory    : vector_array(0 to byte_count / bank_count - 1)(7 downto 0);
    signal write_row : row_t := (others => '0');
    signal read_row  : row_t := (others => '0');
    signal read_byte : std_ulogic_vector(7 downto 0);
  begin
    access_bank : process (clk) is
    begin
      if rising_edge(clk) then
        if write_mask(bank) = '1' then
          memory(to_integer(write_row)) <= element(write_data, bank, 8);
          write_row <= write_row + 1;
        end if;
        read_row <= second_row when read_position(bank_bits - 1 downto 0) > bank else first_row;
        read_byte <= memory(to_integer(read_row));
        read_data(8 * bank + 7 downto 8 * bank) <= read_byte;

        if reset = '1' then
          write_row <= (others => '0');
        end if;
      end if;
    end process access_bank;
  end generate each_bank;

end architecture rtl;
