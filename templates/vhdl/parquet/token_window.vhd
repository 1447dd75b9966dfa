-- A sliding window of four compressed lines, with a jump table for the two oldest.
--
-- The position of a token depends on all previous tokens. To keep that loop short, the window decodes every
-- byte position as if a token started there, so that following the tokens is one table lookup per cycle.
--
-- A table entry describes a pair: a copy with a 2-byte or 3-byte header, and then a literal of at most 16
-- bytes with a 1-byte header. In Snappy, either half can be absent. In LZ4, a pair starts at the offset of a
-- sequence, and includes the token and the literals of the next sequence.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity token_window is
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;
    codec : in    codec_t;

    -- Appends a line and drops the oldest. After the last line, the window appends padding.
    shift      : in    std_ulogic;
    in_data    : in    line_t;
    in_stop    : in    natural range 0 to line_bytes;
    in_last    : in    std_ulogic;
    is_padding : out   std_ulogic;
    -- The line that the previous shift appended.
    newest_line : out   line_t;

    -- A combinational lookup at a position in the two oldest lines. next_position follows the pair, or equals
    -- pair_position if there is none, and is relative to the line of pair_position. allows_pair is set if the
    -- table also applies at next_position.
    pair_position : in    unsigned(3 downto 0);
    is_pair       : out   std_ulogic;
    allows_pair   : out   std_ulogic;
    next_position : out   unsigned(4 downto 0);

    -- The bytes at header_lane of the oldest line, and the relation of that lane to the end of the data.
    -- The latency is 1 cycle.
    header_lane : in    unsigned(2 downto 0);
    header      : out   header_t := (others => '0');
    reaches_end : out   std_ulogic;
    exceeds_end : out   std_ulogic
  );
end entity token_window;

architecture rtl of token_window is

  -- From the top bit: is_pair, allows_pair and next_position.
  subtype entry_t is std_ulogic_vector(6 downto 0);

  function add_nibble (
    position : natural;
    length : unsigned(3 downto 0)
  ) return std_ulogic_vector is
  begin
    return std_ulogic_vector(to_unsigned(position, 5) + length);
  end function add_nibble;

  function make_empty_entry (
    lane : natural
  ) return entry_t is
  begin
    return "00" & std_ulogic_vector(to_unsigned(lane, 5));
  end function make_empty_entry;

  function is_short_literal (
    tag : unsigned(7 downto 0)
  ) return boolean is
  begin
    return tag(7 downto 6) & tag(1 downto 0) = "0000";
  end function is_short_literal;

  function decode_snappy_pair (
    bytes : std_ulogic_vector;
    lane : natural
  ) return entry_t is
    constant tag : unsigned(7 downto 0) := get_byte(bytes, lane);

    -- The position after the optional short literal that starts 0 to 3 bytes after the lane.
    variable stops : vector_array(0 to 3)(4 downto 0);
  begin
    for distance in stops'range loop
      stops(distance) := std_ulogic_vector(to_unsigned(lane + distance, 5));
      if is_short_literal(get_byte(bytes, lane + distance)) then
        stops(distance) := add_nibble(lane + distance + 2, get_byte(bytes, lane + distance)(5 downto 2));
      end if;
    end loop;
    if tag(1 downto 0) = "01" then
      return "11" & stops(2);
    elsif tag(1 downto 0) = "10" then
      return "11" & stops(3);
    end if;
    return (1 downto 0 => to_logic(is_short_literal(tag))) & stops(0);
  end function decode_snappy_pair;

  function decode_lz4_pair (
    bytes : std_ulogic_vector;
    lane : natural
  ) return entry_t is
    constant token : unsigned(7 downto 0) := get_byte(bytes, lane + 2);
  begin
    if (and token(7 downto 4)) = '1' then
      return make_empty_entry(lane);
    end if;
    return '1' & (nand token(3 downto 0)) & add_nibble(lane + 3, token(7 downto 4));
  end function decode_lz4_pair;

  signal lines : vector_array(0 to 3)(line_t'range) := (others => (others => '0'));
  signal table : vector_array(0 to 2 * line_bytes - 1)(entry_t'range) := (others => (others => '0'));
  signal entry : entry_t;
  -- One bit per byte, which is set from the end of the data onward. Bit 0 is for the byte before the window.
  signal end_mask : std_ulogic_vector(4 * line_bytes downto 0);
  signal is_lz4   : std_ulogic;

begin

  newest_line   <= lines(3);
  entry         <= table(to_integer(pair_position));
  is_pair       <= entry(6);
  allows_pair   <= entry(5);
  next_position <= unsigned(entry(4 downto 0));

  shift_lines : process (clk) is
    variable end_flags : std_ulogic_vector(line_bytes downto 0);
  begin
    if rising_edge(clk) then
      is_lz4 <= to_logic(codec = lz4_codec);
      if shift = '1' then
        lines <= lines(1 to 3) & in_data;
        end_mask(3 * line_bytes downto 0) <= end_mask(end_mask'high downto line_bytes);
        end_mask(end_mask'high downto 3 * line_bytes + 1) <= not lanes_below(in_stop, line_bytes) or is_padding;
        is_padding <= is_padding or in_last;

        table(0 to line_bytes - 1) <= table(line_bytes to table'high);
        for lane in 0 to line_bytes - 1 loop
          -- Near the end of the data, the second header of a pair could be padding.
          if end_mask(3 * line_bytes + 3) = '1' then
            table(line_bytes + lane) <= make_empty_entry(lane);
          elsif is_lz4 = '1' then
            table(line_bytes + lane) <= decode_lz4_pair(lines(3) & lines(2), lane);
          else
            table(line_bytes + lane) <= decode_snappy_pair(lines(3) & lines(2), lane);
          end if;
        end loop;
      end if;

      header <= extract_bytes(lines(1) & lines(0), header_lane, header'length / 8);
      end_flags := end_mask(end_flags'range) srl to_integer(header_lane);
      exceeds_end <= end_flags(0);
      reaches_end <= end_flags(1);

      if reset = '1' then
        end_mask <= (others => '0');
        is_padding <= '0';
      end if;
    end if;
  end process shift_lines;

end architecture rtl;
