-- Checks that a stream of beats is valid UTF-8. A byte that belongs to no value counts as ASCII, so a sequence
-- cannot continue from one value into the next.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity utf8_checker is
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    in_valid : in    std_ulogic;
    in_bytes : in    beat_t;
    in_gaps  : in    std_ulogic_vector(beat_bytes - 1 downto 0);
    in_last  : in    std_ulogic;
    -- Pulses 3 cycles after a beat that contains an error, or after a last beat that ends within a sequence.
    is_invalid : out   std_ulogic
  );
end entity utf8_checker;

architecture rtl of utf8_checker is

  subtype lane_mask_t is std_ulogic_vector(beat_bytes - 1 downto 0);

  -- The lanes of a beat, followed by the first three lanes of the next beat.
  subtype extended_mask_t is std_ulogic_vector(beat_bytes + 2 downto 0);

  signal valid   : std_ulogic_vector(1 to 2);
  signal is_last : std_ulogic := '0';
  -- Element n marks the leading bytes of sequences that have more than n bytes.
  signal leads         : vector_array(1 to 3)(lane_mask_t'range) := (others => (others => '0'));
  signal continuations : lane_mask_t := (others => '0');
  signal unused_values : lane_mask_t := (others => '0');
  -- Bits 5 and 4 of each byte: the quarter of the range 0x80 to 0xBF that a continuation byte is in.
  signal quarters : vector_array(lane_mask_t'range)(1 downto 0) := (others => "00");
  -- For each lane, whether the previous byte is 0xE0, 0xED, 0xF0 and 0xF4.
  signal special_leads : vector_array(beat_bytes downto 0)(0 to 3) := (others => "0000");
  -- The continuation bytes that the previous beat requires.
  signal pending_mask : std_ulogic_vector(2 downto 0);
  signal error_mask   : std_ulogic_vector(beat_bytes downto 0) := (others => '0');

begin

  check_bytes : process (clk) is
    variable byte_value    : unsigned(7 downto 0);
    variable is_value      : std_ulogic;
    variable expected_mask : extended_mask_t;
    variable quarter       : std_ulogic_vector(1 downto 0);
  begin
    if rising_edge(clk) then
      valid <= in_valid & valid(1);
      is_last <= in_last;
      for lane in lane_mask_t'range loop
        byte_value := get_byte(in_bytes, lane);
        is_value := not in_gaps(lane);
        for length in leads'range loop
          leads(length)(lane) <= is_value and (and byte_value(7 downto 7 - length));
        end loop;
        continuations(lane) <= is_value and byte_value(7) and not byte_value(6);
        unused_values(lane) <= is_value and
                               (to_logic(byte_value(7 downto 1) = "1100000") or to_logic(byte_value >= 16#F5#));
        quarters(lane) <= std_ulogic_vector(byte_value(5 downto 4));
        special_leads(lane + 1) <= (to_logic(byte_value = x"E0") & to_logic(byte_value = x"ED") &
                                    to_logic(byte_value = x"F0") & to_logic(byte_value = x"F4")) and is_value;
      end loop;

      expected_mask := ("00" & leads(1) & '0') or ('0' & leads(2) & "00") or (leads(3) & "000");
      expected_mask(pending_mask'range) := expected_mask(pending_mask'range) or pending_mask;
      for lane in lane_mask_t'range loop
        -- These second bytes would make the sequence overlong, a surrogate, or greater than U+10FFFF.
        quarter := quarters(lane);
        error_mask(lane) <= (expected_mask(lane) xor continuations(lane)) or unused_values(lane) or
                            (or (special_leads(lane) and (not quarter(1) & quarter(1) & (nor quarter) & (or quarter))));
      end loop;
      error_mask(beat_bytes) <= is_last and expected_mask(beat_bytes);
      if valid(1) = '1' then
        pending_mask <= expected_mask(expected_mask'high downto beat_bytes);
        special_leads(0) <= special_leads(beat_bytes);
      end if;
      is_invalid <= valid(2) and (or error_mask);

      if reset = '1' then
        valid <= (others => '0');
        pending_mask <= (others => '0');
        special_leads(0) <= (others => '0');
        is_invalid <= '0';
      end if;
    end if;
  end process check_bytes;

end architecture rtl;
