-- Transmits words as a frame: the escaped words, then the CRC, then flag_byte.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.fletchgen_common_pkg.all;
  use work.fletchgen_board_pkg.all;

entity fletchgen_frame_transmitter is
  port (
    clk : in    std_ulogic;

    in_valid : in    std_ulogic;
    in_ready : out   std_ulogic;
    in_word  : in    word_t;
    in_last  : in    std_ulogic;

    out_valid : out   std_ulogic;
    out_ready : in    std_ulogic;
    out_byte  : out   byte_t
  );
end entity fletchgen_frame_transmitter;

architecture rtl of fletchgen_frame_transmitter is

  type state_t is (idle, sending_word, sending_crc, sending_flag);

  signal state        : state_t := idle;
  signal bytes        : word_t;
  signal lane         : unsigned(1 downto 0) := "00";
  signal is_last      : std_ulogic;
  signal crc          : word_t := crc_initial;
  signal escaped      : std_ulogic := '0';
  signal needs_escape : std_ulogic;

begin

  in_ready     <= to_logic(state = idle);
  out_valid    <= not in_ready;
  needs_escape <= to_logic(bytes(byte_t'range) = flag_byte or bytes(byte_t'range) = escape_byte) and not escaped;
  out_byte     <= flag_byte when state = sending_flag else
                  escape_byte when needs_escape = '1' else
                  bytes(byte_t'range) xor (escape_mask and escaped);

  send_frame : process (clk) is
    variable next_crc : word_t;
  begin
    if rising_edge(clk) then
      next_crc := update_crc(crc, bytes(byte_t'range));

      if state = idle then
        bytes <= in_word;
        is_last <= in_last;
        if in_valid = '1' then
          state <= sending_word;
        end if;
      elsif out_ready = '1' and state = sending_flag then
        crc <= crc_initial;
        state <= idle;
      elsif out_ready = '1' and needs_escape = '1' then
        escaped <= '1';
      elsif out_ready = '1' then
        escaped <= '0';
        crc <= next_crc;
        bytes <= x"00" & bytes(31 downto 8);
        lane <= lane + 1;
        if lane = 3 and state = sending_crc then
          state <= sending_flag;
        elsif lane = 3 and is_last = '1' then
          bytes <= not next_crc;
          state <= sending_crc;
        elsif lane = 3 then
          state <= idle;
        end if;
      end if;
    end if;
  end process send_frame;

end architecture rtl;
