-- Sets the bit of starts at each lane index in stop for which stop_valid is set. The latency is 2 enabled
-- cycles.
--
-- Each index is predecoded in a coarse and a fine half, which needs a fraction of the logic of a full
-- decoder.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.string_pkg.all;

entity start_decoder is
  generic (
    stop_count : positive;
    beat_bytes : positive
  );
  port (
    clk        : in    std_ulogic;
    enable     : in    std_ulogic;
    stop_valid : in    std_ulogic_vector(stop_count - 1 downto 0);
    stop       : in    unsigned_array(0 to stop_count - 1)(stop_bits(beat_bytes) - 1 downto 0);
    starts     : out   std_ulogic_vector(beat_bytes - 1 downto 0)
  );
end entity start_decoder;

architecture rtl of start_decoder is

  constant fine_lanes   : positive := minimum(beat_bytes, 8);
  constant coarse_lanes : positive := beat_bytes / fine_lanes;
  -- The product terms that one 6-input LUT can sum.
  constant products_per_lut : positive := 3;

  function to_one_hot (
    lane : natural;
    width : positive
  ) return std_ulogic_vector is
  begin
    return std_ulogic_vector(shift_left(to_unsigned(1, width), lane));
  end function to_one_hot;

  -- Returns the mask of the lanes that both coarse and fine select.
  function combine_halves (
    coarse : std_ulogic_vector;
    fine : std_ulogic_vector
  ) return std_ulogic_vector is
    variable lane_mask : std_ulogic_vector(beat_bytes - 1 downto 0);
  begin
    for chunk in 0 to coarse_lanes - 1 loop
      lane_mask((chunk + 1) * fine_lanes - 1 downto chunk * fine_lanes) := fine and coarse(chunk);
    end loop;
    return lane_mask;
  end function combine_halves;

  signal stop_invalid : std_ulogic_vector(stop_valid'range);
  signal sums         : vector_array(0 to divide_ceil(stop_count, products_per_lut) - 1)(starts'range);
  signal coarse       : vector_array(stop'range)(coarse_lanes - 1 downto 0);
  signal fine         : vector_array(stop'range)(fine_lanes - 1 downto 0);

begin

  stop_invalid <= not stop_valid;

  decode_stops : process (clk) is
    variable sum : std_ulogic_vector(starts'range);
  begin
    if rising_edge(clk) then
      if enable = '1' then
        for index in stop'range loop
          coarse(index) <= (others => '0') when stop_invalid(index) = '1' else
                           to_one_hot(to_integer(stop(index)) / fine_lanes, coarse_lanes);
          fine(index) <= to_one_hot(modulo(stop(index), fine_lanes), fine_lanes);
        end loop;

        for chunk in sums'range loop
          sum := (others => '0');
          for index in chunk * products_per_lut to minimum((chunk + 1) * products_per_lut, stop_count) - 1 loop
            sum := sum or combine_halves(coarse(index), fine(index));
          end loop;
          sums(chunk) <= sum;
        end loop;
      end if;
    end if;
  end process decode_stops;

  reduce_sums : process (all) is
    variable start_mask : std_ulogic_vector(starts'range);
  begin
    start_mask := (others => '0');
    for chunk in sums'range loop
      start_mask := start_mask or sums(chunk);
    end loop;
    starts <= start_mask;
  end process reduce_sums;

end architecture rtl;
