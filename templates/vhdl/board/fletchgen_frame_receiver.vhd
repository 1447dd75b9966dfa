-- Buffers a frame, and reports it only if its CRC is correct, so that a corrupt request has no effect.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.fletchgen_common_pkg.all;
  use work.fletchgen_board_pkg.all;

entity fletchgen_frame_receiver is
  generic (
    -- The minimum and maximum word count of a frame, including its CRC.
    min_words : positive;
    max_words : positive
  );
  port (
    clk      : in    std_ulogic;
    in_valid : in    std_ulogic;
    in_byte  : in    byte_t;

    -- While busy is set, the buffered frame is retained and any incoming frame is discarded.
    busy : in    std_ulogic;
    -- Pulses for one cycle per valid frame.
    received : out   std_ulogic;
    -- The read port of the frame buffer, with a latency of 1 cycle.
    index : in    natural range 0 to max_words - 1;
    word  : out   word_t
  );
end entity fletchgen_frame_receiver;

architecture rtl of fletchgen_frame_receiver is

  signal frame        : vector_array(0 to max_words - 1)(word_t'range);
  signal word_count   : natural range 0 to max_words := 0;
  signal lane         : unsigned(1 downto 0) := "00";
  signal partial_word : std_ulogic_vector(23 downto 0);
  signal crc          : word_t := crc_initial;
  signal escaped      : std_ulogic := '0';
  signal has_overrun  : std_ulogic := '0';
  signal is_valid     : std_ulogic := '0';

begin

  received <= is_valid;

  receive_frame : process (clk) is
    variable data : byte_t;
  begin
    if rising_edge(clk) then
      word <= frame(index);
      is_valid <= '0';
      data := in_byte xor (escape_mask and escaped);

      if in_valid = '1' then
        escaped <= to_logic(in_byte = escape_byte);
        if in_byte = flag_byte then
          is_valid <= to_logic(crc = crc_residue and lane = 0 and word_count >= min_words) and not has_overrun;
          word_count <= 0;
          lane <= "00";
          crc <= crc_initial;
          has_overrun <= '0';
        elsif busy = '1' or word_count = max_words then
          has_overrun <= '1';
        elsif in_byte /= escape_byte then
          crc <= update_crc(crc, data);
          partial_word <= data & partial_word(23 downto 8);
          lane <= lane + 1;
          if lane = 3 then
            frame(word_count) <= data & partial_word;
            word_count <= word_count + 1;
          end if;
        end if;
      end if;
    end if;
  end process receive_frame;

end architecture rtl;
