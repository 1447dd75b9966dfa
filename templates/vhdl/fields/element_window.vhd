-- A sliding window over a stream of chunks: outputs the next elements aligned to lane 0, for any number of
-- previously consumed elements.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.field_pkg.all;

entity element_window is
  generic (
    unit_bits     : positive;
    element_units : positive;
    lane_count    : positive;
    -- A power of two, at least lane_count * element_units.
    chunk_units : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    in_valid : in    std_ulogic;
    in_ready : out   std_ulogic;
    in_data  : in    std_ulogic_vector(chunk_units * unit_bits - 1 downto 0);
    -- In the first chunk, the index of the first unit.
    in_first : in    natural range 0 to chunk_units;
    in_last  : in    std_ulogic;

    -- Set when the next elements are buffered. out_data is valid one cycle after read_control.valid.
    available    : out   std_ulogic;
    read_control : in    read_control_t;
    out_data     : out   std_ulogic_vector(lane_count * element_units * unit_bits - 1 downto 0) := (others => '0')
  );
end entity element_window;

architecture rtl of element_window is

  constant position_bits : natural := log2_ceil(chunk_units);

  signal low_chunk  : std_ulogic_vector(in_data'range) := (others => '0');
  signal high_chunk : std_ulogic_vector(in_data'range) := (others => '0');
  signal low_valid  : std_ulogic;
  signal high_valid : std_ulogic;
  signal started    : std_ulogic;
  signal ended      : std_ulogic;

  -- The index of the next unit in low_chunk, before and after the read.
  signal position      : unsigned(position_bits downto 0) := (others => '0');
  signal next_position : unsigned(position'range) := (others => '0');
  signal shift_chunks  : std_ulogic;

begin

  next_position <= position + resize(scale_index(to_unsigned(read_control.count, 32), element_units), position'length);
  shift_chunks  <= not low_valid or (read_control.valid and next_position(position_bits));
  in_ready      <= shift_chunks or not high_valid;
  available     <= low_valid and (high_valid or ended);

  slide_window : process (clk) is
    variable chunk_pair : std_ulogic_vector(2 * in_data'length - 1 downto 0);
  begin
    if rising_edge(clk) then
      if read_control.valid = '1' then
        chunk_pair := high_chunk & low_chunk;
        for shift_bit in position_bits - 1 downto 0 loop
          if position(shift_bit) = '1' then
            chunk_pair := chunk_pair srl 2 ** shift_bit * unit_bits;
          end if;
        end loop;
        out_data <= chunk_pair(out_data'range);
        position <= next_position;
      elsif started = '0' then
        position <= to_unsigned(in_first, position'length);
      end if;
      position(position_bits) <= '0';

      if shift_chunks = '1' then
        low_chunk <= high_chunk;
        low_valid <= high_valid;
      end if;
      if in_ready = '1' then
        high_chunk <= in_data;
        high_valid <= in_valid;
        started <= started or in_valid;
        ended <= ended or (in_valid and in_last);
      end if;

      if reset = '1' then
        low_valid <= '0';
        high_valid <= '0';
        started <= '0';
        ended <= '0';
      end if;
    end if;
  end process slide_window;

end architecture rtl;
