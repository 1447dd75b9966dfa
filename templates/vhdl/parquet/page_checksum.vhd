-- Compares the CRC-32 of a stream with an expected value, at one line per cycle. It is the CRC of gzip.
--
-- The unused lanes of the first and the last line count as zero bytes, so every line takes the same linear
-- step. The initial value enters at the first data byte, and the expected value is advanced over the trailing
-- zero bytes.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity page_checksum is
  port (
    clk : in    std_ulogic;
    -- Starts a stream, and samples expected.
    reset    : in    std_ulogic;
    expected : in    word_t;

    -- The transfers of a buffer_reader.
    in_transfer : in    std_ulogic;
    in_data     : in    line_t;
    in_first    : in    natural range 0 to line_bytes;
    in_stop     : in    natural range 0 to line_bytes;
    in_last     : in    std_ulogic;

    -- Set from at most 13 cycles after the last transfer until the reset. is_equal is then valid.
    done     : out   std_ulogic;
    is_equal : out   std_ulogic
  );
end entity page_checksum;

architecture rtl of page_checksum is

  constant polynomial : word_t := x"EDB88320";

  -- Returns the CRC register after bit_count zero bits.
  function advance_crc (
    crc : word_t;
    bit_count : natural
  ) return word_t is
    variable result : word_t;
  begin
    result := crc;
    for step in 1 to bit_count loop
      result := (result srl 1) xor (polynomial and result(0));
    end loop;
    return result;
  end function advance_crc;

  subtype matrix_t is vector_array(word_t'range)(line_t'range);

  -- Row n contains the bits of a line that affect bit n of the register after that line.
  function compute_matrix return matrix_t is
    variable matrix : matrix_t;
    variable column : word_t;
  begin
    column := x"00000001";
    for line_bit in line_t'range loop
      column := advance_crc(column, 1);
      for crc_bit in word_t'range loop
        matrix(crc_bit)(line_bit) := column(crc_bit);
      end loop;
    end loop;
    return matrix;
  end function compute_matrix;

  constant matrix : matrix_t := compute_matrix;

  -- Returns the effect of the low bits of a line. The register's previous value acts like the first 32 bits.
  function multiply_matrix (
    bits : std_ulogic_vector
  ) return word_t is
    variable product : word_t;
  begin
    for crc_bit in product'range loop
      product(crc_bit) := xor (bits and matrix(crc_bit)(bits'range));
    end loop;
    return product;
  end function multiply_matrix;

  signal is_first       : std_ulogic;
  signal valid          : std_ulogic_vector(1 to 2);
  signal ended          : std_ulogic_vector(1 to 3);
  signal masked_line    : line_t := (others => '0');
  signal initial_effect : word_t := (others => '0');
  signal line_effect    : word_t := (others => '0');
  signal crc            : word_t;
  signal expected_crc   : word_t;
  -- One bit for each trailing zero byte over which expected_crc has yet to advance.
  signal padding_mask : std_ulogic_vector(line_bytes - 1 downto 0);

begin

  compute_crc : process (clk) is
    variable stop_mask : std_ulogic_vector(padding_mask'range);
  begin
    if rising_edge(clk) then
      stop_mask := lanes_below(in_stop, line_bytes);
      valid <= in_transfer & valid(1);
      ended <= (ended(1) or (in_transfer and in_last)) & ended(1 to 2);
      is_first <= is_first and not in_transfer;
      masked_line <= blend_bytes(stop_mask and not lanes_below(in_first, line_bytes), in_data, line_t'(others => '0'));
      initial_effect <= (others => '0');
      for lane in 0 to line_bytes - 1 loop
        if is_first = '1' and in_first = lane then
          initial_effect <= advance_crc(x"FFFFFFFF", 8 * (line_bytes - lane));
        end if;
      end loop;

      line_effect <= multiply_matrix(masked_line) xor initial_effect;
      if valid(2) = '1' then
        crc <= multiply_matrix(crc) xor line_effect;
      end if;

      if ended(1) = '0' then
        padding_mask <= not stop_mask;
      elsif padding_mask(padding_mask'high) = '1' then
        padding_mask <= padding_mask sll 1;
        expected_crc <= advance_crc(expected_crc, 8);
      end if;
      is_equal <= to_logic(crc = expected_crc);
      done <= ended(3) and not padding_mask(padding_mask'high);

      if reset = '1' then
        is_first <= '1';
        valid <= (others => '0');
        ended <= (others => '0');
        crc <= (others => '0');
        expected_crc <= not expected;
        done <= '0';
      end if;
    end if;
  end process compute_crc;

end architecture rtl;
