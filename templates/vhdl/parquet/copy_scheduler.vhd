-- Queues the operations of token_parser, splits them into pieces that copy_engine executes in one cycle, and
-- delays each piece until the history contains its source.
--
-- A piece has at most beat_bytes bytes, of which at most line_bytes are literal, and its copy does not overlap
-- its own output. A copy with an offset below beat_bytes is split at the offset, which then doubles, because
-- the repeated bytes are now in the history twice.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity copy_scheduler is
  generic (
    -- A power of two. See stream_fifo.
    queue_depth : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    -- Permits an operation 4 cycles later. The offset of a copy must not be 0.
    in_has_capacity : out   std_ulogic;
    in_valid        : in    std_ulogic;
    operation       : in    operation_t;

    -- Permits a piece 2 cycles later. In the other cycles, piece is empty.
    out_has_capacity : in    std_ulogic;
    piece            : out   operation_t := no_operation
  );
end entity copy_scheduler;

architecture rtl of copy_scheduler is

  -- Wide enough for the bytes that hazard_cycles + 1 pieces produce.
  subtype distance_t is unsigned(5 downto 0);

  -- An operation, from the top bit, followed by the three flags below.
  subtype entry_t is std_ulogic_vector(43 downto 0);

  function is_overlapping (
    copy : operation_t
  ) return std_ulogic is
  begin
    return to_logic(copy.copy_offset < beat_bytes) and
           ((or copy.copy_length(8 downto 4)) or to_logic(copy.copy_offset(3 downto 0) < copy.copy_length(3 downto 0)));
  end function is_overlapping;

  -- Returns whether the last piece of the copy has capacity for the first piece of the literal.
  function can_merge (
    pair : operation_t
  ) return std_ulogic is
    constant tail : unsigned(3 downto 0) := pair.copy_length(3 downto 0);
  begin
    if (nor tail) = '1' then
      return (nor pair.copy_length) or (nor pair.literal_length);
    end if;
    return to_logic(tail <= beat_bytes - line_bytes or ('0' & tail) + pair.literal_length <= beat_bytes);
  end function can_merge;

  signal push         : std_ulogic;
  signal entry        : entry_t;
  signal queued       : entry_t;
  signal queued_valid : std_ulogic;
  signal advance      : std_ulogic;

  -- The remainder of the operation that is being split.
  signal current      : operation_t := no_operation;
  signal overlaps     : std_ulogic;
  signal is_long      : std_ulogic;
  signal merges       : std_ulogic;
  signal is_final     : std_ulogic;
  signal is_rechecked : std_ulogic;

  -- Stage 1 contains a new piece, 2 its distances, and 3 the piece that waits for its source.
  type operation_array is array (1 to 3) of operation_t;

  signal stages      : operation_array := (others => no_operation);
  signal piece_bytes : distance_t := (others => '0');
  -- The distance from the end of the copy's source to the start of its output, if is_near.
  signal gap     : distance_t := (others => '0');
  signal is_near : std_ulogic;
  -- Element n is the size of the piece in stage 3, plus the sizes of those of the previous n - 1 cycles.
  signal pending_bytes : unsigned_array(1 to hazard_cycles)(distance_t'range);
  -- One bit for each cycle that stage 3 has yet to wait.
  signal wait_mask : std_ulogic_vector(1 to hazard_cycles);

begin

  classify_operation : process (clk) is
  begin
    if rising_edge(clk) then
      push <= in_valid and not reset;
      entry <= std_ulogic_vector(operation.copy_length) & std_ulogic_vector(operation.copy_offset) &
               std_ulogic_vector(operation.literal_length) & std_ulogic_vector(operation.literal_position) &
               operation.is_last &
               is_overlapping(operation) & to_logic(operation.copy_length > beat_bytes) & can_merge(operation);
    end if;
  end process classify_operation;

  queue : entity work.stream_fifo
    generic map (
      width => entry_t'length, depth => queue_depth, slack => 5
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => push,
      in_data   => entry,
      has_room  => in_has_capacity,
      out_valid => queued_valid,
      out_ready => advance and is_final,
      out_data  => queued
    );

  split_operation : process (clk) is
    variable has_short_literal : std_ulogic;
  begin
    if rising_edge(clk) then
      if advance = '1' then
        has_short_literal := to_logic(current.literal_length <= line_bytes);
        stages(1) <= current;
        stages(1).copy_length <= resize(current.copy_length(4 downto 0), copy_length_t'length);
        stages(1).literal_length <= (others => '0');
        is_rechecked <= '0';

        if is_rechecked = '1' then
          stages(1).copy_length <= (others => '0');
          overlaps <= is_overlapping(current);
          is_long <= to_logic(current.copy_length > beat_bytes);
        elsif overlaps = '1' then
          stages(1).copy_length <= resize(current.copy_offset(3 downto 0), copy_length_t'length);
          current.copy_length <= current.copy_length - current.copy_offset(3 downto 0);
          current.copy_offset(4 downto 0) <= current.copy_offset(3 downto 0) & '0';
          is_rechecked <= '1';
        elsif is_long = '1' then
          stages(1).copy_length <= to_unsigned(beat_bytes, copy_length_t'length);
          current.copy_length(8 downto 4) <= current.copy_length(8 downto 4) - 1;
          is_long <= to_logic(current.copy_length > 2 * beat_bytes);
          is_final <= to_logic(current.copy_length <= 2 * beat_bytes) and merges and has_short_literal;
        else
          current.copy_length <= (others => '0');
          merges <= '1';
          is_final <= merges or has_short_literal;
          if merges = '1' then
            stages(1).literal_length <= '0' & current.literal_length(3 downto 0) when has_short_literal = '1' else
                                        to_unsigned(line_bytes, 5);
            current.literal_length(4 downto 3) <= '0' & current.literal_length(4);
            current.literal_position <= current.literal_position + line_bytes;
          end if;
        end if;

        if is_final = '1' then
          current <=
          (
            copy_length      => unsigned(queued(43 downto 35)) and queued_valid,
            copy_offset      => unsigned(queued(34 downto 19)),
            literal_length   => unsigned(queued(18 downto 14)) and queued_valid,
            literal_position => unsigned(queued(13 downto 4)),
            is_last          => queued(3) and queued_valid
          );
          overlaps <= queued(2) and queued_valid;
          is_long <= queued(1) and queued_valid;
          merges <= queued(0) and not queued(2);
          is_final <= not queued_valid or
                      (to_logic(queued(2 downto 0) = "001") and to_logic(unsigned(queued(18 downto 14)) < 9));
        end if;
      end if;

      if reset = '1' then
        current <= no_operation;
        stages(1) <= no_operation;
        overlaps <= '0';
        is_long <= '0';
        merges <= '0';
        is_final <= '1';
        is_rechecked <= '0';
      end if;
    end if;
  end process split_operation;

  resolve_hazards : process (clk) is
    variable next_mask : std_ulogic_vector(wait_mask'range);
  begin
    if rising_edge(clk) then
      next_mask := wait_mask srl 1;
      pending_bytes(2 to hazard_cycles) <= pending_bytes(1 to hazard_cycles - 1);
      piece <= stages(3);

      if advance = '1' then
        stages(2 to 3) <= stages(1 to 2);
        piece_bytes <= stages(1).copy_length(distance_t'range) + stages(1).literal_length;
        gap <= stages(1).copy_offset(distance_t'range) - stages(1).copy_length(distance_t'range);
        is_near <= (or stages(1).copy_length) and to_logic(stages(1).copy_offset < 2 ** distance_t'length);

        pending_bytes(1) <= piece_bytes;
        for age in 2 to hazard_cycles loop
          pending_bytes(age) <= pending_bytes(age - 1) + piece_bytes;
        end loop;
        for age in wait_mask'range loop
          next_mask(age) := is_near and to_logic(gap < pending_bytes(age));
        end loop;
      else
        piece.copy_length <= (others => '0');
        piece.literal_length <= (others => '0');
        piece.is_last <= '0';
      end if;
      wait_mask <= next_mask;
      advance <= out_has_capacity and not next_mask(hazard_cycles);

      if reset = '1' then
        stages(2 to 3) <= (others => no_operation);
        piece <= no_operation;
        piece_bytes <= (others => '0');
        is_near <= '0';
        pending_bytes <= (others => (others => '0'));
        wait_mask <= (others => '0');
        advance <= '0';
      end if;
    end if;
  end process resolve_hazards;

end architecture rtl;
