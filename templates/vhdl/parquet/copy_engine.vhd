-- Executes one piece from copy_scheduler per cycle, and assembles the output into beats. It never stalls.
--
-- The copy comes from a 64 KiB history, and the literal from a ring buffer of compressed lines. Both are rotated
-- to the output position and appended to the history. Arrays are indexed by pipeline stage: the history is read
-- in stage 3, and written in stage 3 + hazard_cycles.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity copy_engine is
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    uncompressed_bytes : in    page_size_t;
    -- A fault precedes the output of the piece that causes it.
    faults : out   page_faults_t;

    line_valid : in    std_ulogic;
    line_data  : in    line_t;
    -- Stage 0.
    piece : in    operation_t;

    -- Stage 6. The last beat has uncompressed_bytes mod beat_bytes bytes, so it can be empty.
    out_valid : out   std_ulogic;
    out_data  : out   beat_t;
    out_last  : out   std_ulogic
  );
end entity copy_engine;

architecture rtl of copy_engine is

  subtype lane_mask_t is std_ulogic_vector(beat_bytes - 1 downto 0);

  -- A lane of the current beat or, with the top bit set, of the next beat.
  subtype lane_t is unsigned(4 downto 0);

  -- Returns the mask of the lanes from first to stop - 1, with wraparound.
  function mask_lanes (
    first : lane_t;
    stop : lane_t
  ) return lane_mask_t is
  begin
    return lanes_below(modulo(first, beat_bytes), beat_bytes) xor lanes_below(modulo(stop, beat_bytes), beat_bytes) xor
           (first(4) xor stop(4));
  end function mask_lanes;

  -- Stage 1. position is the number of bytes before the piece. Its top bit prevents an undetected wraparound.
  signal registered      : operation_t := no_operation;
  signal piece_bytes     : lane_t := (others => '0');
  signal position        : unsigned(page_size_t'length downto 0) := (others => '0');
  signal is_history_full : std_ulogic;

  -- Stage 2. The top bit of copy_source is the borrow.
  signal copy_source    : unsigned(copy_offset_t'length downto 0) := (others => '0');
  signal checks_source  : std_ulogic;
  signal literal_source : ring_position_t := (others => '0');

  signal first_lanes       : unsigned_array(2 to 5)(lane_t'range) := (others => (others => '0'));
  signal literal_lanes     : unsigned_array(2 to 4)(lane_t'range) := (others => (others => '0'));
  signal stop_lanes        : unsigned_array(2 to 5)(lane_t'range) := (others => (others => '0'));
  signal last_flags        : std_ulogic_vector(2 to 6);
  signal copy_rotations    : unsigned_array(2 to 5)(3 downto 0) := (others => (others => '0'));
  signal literal_rotations : unsigned_array(3 to 5)(2 downto 0) := (others => (others => '0'));

  -- Stage 5.
  signal history_bytes : beat_t;
  signal ring_bytes    : line_t;
  signal literal_bytes : line_t;
  signal literal_mask  : lane_mask_t := (others => '0');
  signal write_mask    : lane_mask_t;
  signal write_bytes   : beat_t;

  -- Stage 6. partial_beat contains the bytes of the previous pieces.
  signal new_bytes       : beat_t;
  signal new_mask        : lane_mask_t;
  signal completion_mask : lane_mask_t;
  signal partial_beat    : beat_t := (others => '0');

begin

  track_position : process (clk) is
    variable first_lane : lane_t;
  begin
    if rising_edge(clk) then
      registered <= piece;
      piece_bytes <= piece.copy_length(lane_t'range) + piece.literal_length;

      first_lane := '0' & position(3 downto 0);
      position <= position + piece_bytes;
      is_history_full <= is_history_full or position(copy_offset_t'length);
      copy_source <= ('0' & position(copy_offset_t'range)) - registered.copy_offset;
      checks_source <= (or registered.copy_length) and not (is_history_full or position(copy_offset_t'length));
      literal_source <= registered.literal_position;

      first_lanes <= first_lane & first_lanes(2 to 4);
      literal_lanes <= (first_lane + registered.copy_length(lane_t'range)) & literal_lanes(2 to 3);
      stop_lanes <= (first_lane + piece_bytes) & stop_lanes(2 to 4);
      last_flags <= registered.is_last & last_flags(2 to 5);
      copy_rotations <= registered.copy_offset(3 downto 0) & copy_rotations(2 to 4);
      literal_rotations <= (literal_lanes(2)(2 downto 0) - literal_source(2 downto 0)) & literal_rotations(3 to 4);

      faults <= no_faults;
      faults(bad_offset_fault) <= checks_source and copy_source(copy_source'high);
      faults(wrong_size_fault) <= to_logic(position > uncompressed_bytes) or
                                  (last_flags(2) and to_logic(position /= uncompressed_bytes));

      if reset = '1' then
        registered <= no_operation;
        piece_bytes <= (others => '0');
        position <= (others => '0');
        is_history_full <= '0';
        checks_source <= '0';
        first_lanes <= (others => (others => '0'));
        stop_lanes <= (others => (others => '0'));
        last_flags <= (others => '0');
        faults <= no_faults;
      end if;
    end if;
  end process track_position;

  history : entity work.append_ram
    generic map (
      bank_count => beat_bytes, byte_count => 2 ** copy_offset_t'length
    )
    port map (
      clk           => clk,
      reset         => reset,
      write_mask    => write_mask,
      write_data    => write_bytes,
      read_position => copy_source(copy_offset_t'range),
      read_data     => history_bytes
    );

  ring : entity work.append_ram
    generic map (
      bank_count => line_bytes, byte_count => 2 ** ring_position_t'length
    )
    port map (
      clk           => clk,
      reset         => reset,
      write_mask    => (others => line_valid),
      write_data    => line_data,
      read_position => literal_source,
      read_data     => ring_bytes
    );

  literal_bytes <= rotate_bytes(ring_bytes, literal_rotations(5));
  write_bytes   <= blend_bytes(literal_mask, literal_bytes & literal_bytes,
                               rotate_bytes(history_bytes, copy_rotations(5)));
  out_data      <= blend_bytes(completion_mask, new_bytes, partial_beat);
  out_last      <= last_flags(6);

  move_bytes : process (clk) is
  begin
    if rising_edge(clk) then
      literal_mask <= mask_lanes(literal_lanes(4), stop_lanes(4));
      write_mask <= mask_lanes(first_lanes(4), stop_lanes(4));

      new_bytes <= write_bytes;
      new_mask <= write_mask;
      completion_mask <= write_mask and not lanes_below(modulo(first_lanes(5), beat_bytes), beat_bytes);
      out_valid <= stop_lanes(5)(4) or last_flags(5);
      partial_beat <= blend_bytes(new_mask, new_bytes, partial_beat);

      if reset = '1' then
        write_mask <= (others => '0');
        new_mask <= (others => '0');
        -- The unused bytes of the last beat must not depend on the previous page.
        partial_beat <= (others => '0');
        out_valid <= '0';
      end if;
    end if;
  end process move_bytes;

end architecture rtl;
