-- Packs transfers with any element count into full words. A stream ends with one partial word, which may be
-- empty, so the output does not depend on the transfer boundaries of the input.
--
-- The output register is filled in place, which saves one multiplexer per bit and costs one cycle for each
-- transfer that straddles two words. With full_rate, a second register stores the excess elements, and no
-- cycle is lost.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;

entity stream_packer is
  generic (
    element_bits : positive;
    -- Powers of two, with in_lanes <= out_lanes.
    in_lanes  : positive;
    out_lanes : positive;
    full_rate : boolean := false
  );
  port (
    clk : in    std_ulogic;
    -- Starts a new stream, whose first element is written to first_lane.
    reset      : in    std_ulogic;
    first_lane : in    natural range 0 to out_lanes := 0;

    in_valid : in    std_ulogic;
    in_ready : out   std_ulogic;
    in_data  : in    std_ulogic_vector(in_lanes * element_bits - 1 downto 0);
    -- The lanes in_first to in_first + in_count - 1 contain elements.
    in_first : in    natural range 0 to in_lanes := 0;
    in_count : in    natural range 0 to in_lanes;
    in_last  : in    std_ulogic;

    out_valid : out   std_ulogic;
    out_ready : in    std_ulogic;
    out_data  : out   std_ulogic_vector(out_lanes * element_bits - 1 downto 0) := (others => '0');
    -- The mask of the lanes up to and including the word's last element.
    out_filled : out   std_ulogic_vector(out_lanes - 1 downto 0);
    out_last   : out   std_ulogic
  );
end entity stream_packer;

architecture rtl of stream_packer is

  constant fill_bits : natural := log2_ceil(out_lanes);

  -- The transfer, rotated so that each element is aligned with its output lane.
  signal rotated_valid : std_ulogic;
  signal rotated       : std_ulogic_vector(in_data'range) := (others => '0');
  signal rotated_last  : std_ulogic;
  -- The output lane that follows the transfer. The top bit is set until the transfer has completed the
  -- current word.
  signal fill_level : unsigned(fill_bits downto 0) := (others => '0');

  alias completes_word : std_ulogic is fill_level(fill_bits);

  -- Set if the transfer needs a second cycle to start the next word.
  signal straddles : std_ulogic;
  signal advance   : std_ulogic;

  -- The previous transfer, and the lanes of the next word that it fills.
  signal spill_data : std_ulogic_vector(in_data'range) := (others => '0');
  signal spill_mask : std_ulogic_vector(out_filled'range);

begin

  advance  <= out_ready or not out_valid;
  in_ready <= advance and not straddles;

  rotate_input : process (clk) is
    variable rotation : unsigned(fill_level'range);
    variable total    : unsigned(fill_level'range);
    variable elements : std_ulogic_vector(in_data'range);
  begin
    if rising_edge(clk) then
      if advance = '1' then
        completes_word <= '0';
        straddles <= '0';
      end if;

      if in_ready = '1' then
        rotation := fill_level - in_first;
        elements := in_data;
        for shift_bit in 0 to log2_ceil(in_lanes) - 1 loop
          if rotation(shift_bit) = '1' then
            elements := elements rol 2 ** shift_bit * element_bits;
          end if;
        end loop;
        rotated <= elements;
        rotated_valid <= in_valid;
        rotated_last <= in_last;
        if in_valid = '1' then
          total := to_unsigned(modulo(fill_level, out_lanes), fill_level'length) + in_count;
          fill_level <= total;
          straddles <= total(fill_bits) and (in_last or to_logic(not full_rate and modulo(total, out_lanes) /= 0));
        end if;
      end if;

      if reset = '1' then
        rotated_valid <= '0';
        straddles <= '0';
        fill_level <= to_unsigned(first_lane, fill_level'length);
      end if;
    end if;
  end process rotate_input;

  fill_output : process (clk) is
    variable low_bit : natural;
  begin
    if rising_edge(clk) then
      if advance = '1' then
        for lane in 0 to out_lanes - 1 loop
          low_bit := lane * element_bits;
          if spill_mask(lane) = '1' then
            out_data(low_bit + element_bits - 1 downto low_bit) <= element(spill_data, lane mod in_lanes, element_bits);
          elsif rotated_valid = '1' and (out_valid = '1' or out_filled(lane) = '0') then
            out_data(low_bit + element_bits - 1 downto low_bit) <= element(rotated, lane mod in_lanes, element_bits);
          end if;
        end loop;

        if rotated_valid = '1' then
          out_filled <= lanes_below(modulo(fill_level, out_lanes), out_lanes) or completes_word;
        elsif out_valid = '1' then
          out_filled <= spill_mask;
        end if;
        out_valid <= rotated_valid and (completes_word or rotated_last);
        out_last <= rotated_last and not completes_word;
      end if;

      if reset = '1' then
        out_valid <= '0';
        out_filled <= (others => '0');
      end if;
    end if;
  end process fill_output;

  no_spill : if not full_rate generate
    spill_mask <= (others => '0');
  end generate no_spill;

  with_spill : if full_rate generate
    register_spill : process (clk) is
    begin
      if rising_edge(clk) then
        if advance = '1' then
          spill_data <= rotated;
          spill_mask <= lanes_below(modulo(fill_level, out_lanes), out_lanes) and (rotated_valid and completes_word);
        end if;
        if reset = '1' then
          spill_mask <= (others => '0');
        end if;
      end if;
    end process register_spill;
  end generate with_spill;

end architecture rtl;
