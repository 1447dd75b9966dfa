-- Decompresses one Snappy or LZ4 block per reset, or realigns uncompressed bytes.
--
-- In each cycle it executes one copy and the literal that follows it, up to beat_bytes bytes in total.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity decompressor is
  port (
    clk : in    std_ulogic;
    -- Starts a block. page must be stable from the last cycle of the reset onward.
    reset : in    std_ulogic;
    -- Only codec, uncompressed_bytes and the level fields are used.
    page : in    page_t;
    -- A fault can last a single cycle. It precedes any incorrect beat and the last beat, and requires a reset.
    faults : out   page_faults_t;

    -- The output stream of a buffer_reader: the lanes in_first to in_stop - 1 contain data. Only the first
    -- transfer can start above lane 0, and only the last can stop below line_bytes.
    in_valid : in    std_ulogic;
    in_ready : out   std_ulogic;
    in_data  : in    line_t;
    in_first : in    natural range 0 to line_bytes;
    in_stop  : in    natural range 0 to line_bytes;
    in_last  : in    std_ulogic;

    -- The last beat has page.uncompressed_bytes mod beat_bytes bytes, so it can be empty.
    out_valid : out   std_ulogic;
    out_ready : in    std_ulogic;
    out_data  : out   beat_t;
    out_last  : out   std_ulogic
  );
end entity decompressor;

architecture rtl of decompressor is

  -- The ring buffer must contain the input of the queued operations, of about 10 more in the pipeline, and the
  -- window: (32 + 10) * 20 + 40 bytes.
  constant queue_depth : positive := 32;
  -- The cycles from copy_scheduler's out_has_capacity to copy_engine's out_valid.
  constant output_latency : positive := 8;

  signal parser_faults      : page_faults_t;
  signal engine_faults      : page_faults_t;
  signal line_valid         : std_ulogic;
  signal line_data          : line_t;
  signal queue_has_capacity : std_ulogic;
  signal operation_valid    : std_ulogic;
  signal operation          : operation_t;
  signal piece              : operation_t;

  signal output_has_capacity : std_ulogic;
  signal beat_valid          : std_ulogic;
  -- The last flag and the data.
  signal beat        : std_ulogic_vector(beat_t'length downto 0);
  signal queued_beat : std_ulogic_vector(beat'range);

begin

  faults   <= parser_faults or engine_faults;
  out_data <= queued_beat(beat_t'range);
  out_last <= queued_beat(queued_beat'high);

  parser : entity work.token_parser
    port map (
      clk          => clk,
      reset        => reset,
      page         => page,
      faults       => parser_faults,
      in_valid     => in_valid,
      in_ready     => in_ready,
      in_data      => in_data,
      in_first     => in_first,
      in_stop      => in_stop,
      in_last      => in_last,
      line_valid   => line_valid,
      line_data    => line_data,
      has_capacity => queue_has_capacity,
      out_valid    => operation_valid,
      operation    => operation
    );

  scheduler : entity work.copy_scheduler
    generic map (
      queue_depth => queue_depth
    )
    port map (
      clk              => clk,
      reset            => reset,
      in_has_capacity  => queue_has_capacity,
      in_valid         => operation_valid,
      operation        => operation,
      out_has_capacity => output_has_capacity,
      piece            => piece
    );

  engine : entity work.copy_engine
    port map (
      clk                => clk,
      reset              => reset,
      uncompressed_bytes => page.uncompressed_bytes,
      faults             => engine_faults,
      line_valid         => line_valid,
      line_data          => line_data,
      piece              => piece,
      out_valid          => beat_valid,
      out_data           => beat(beat_t'range),
      out_last           => beat(beat'high)
    );

  output_fifo : entity work.stream_fifo
    generic map (
      width => beat'length, depth => 32, slack => output_latency
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => beat_valid,
      in_data   => beat,
      has_room  => output_has_capacity,
      out_valid => out_valid,
      out_ready => out_ready,
      out_data  => queued_beat
    );

end architecture rtl;
