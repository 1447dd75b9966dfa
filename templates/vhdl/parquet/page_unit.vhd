-- A page_lane with its descriptor register, its buffer_reader, and its stage of the record shift register.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.page_pkg.all;

entity page_unit is
  generic (
    bus_bits : positive;
    -- See page_lane.
    group_count : positive;
    latency     : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;
    -- The address that the descriptors' byte ranges are relative to.
    pages_address : in    address_t;

    -- See page_dispatcher. done pulses when the end record enters out_slot.
    load            : in    std_ulogic;
    descriptor_word : in    word_t;
    done            : out   std_ulogic;

    request        : out   burst_t;
    request_ready  : in    std_ulogic;
    response_valid : in    std_ulogic;
    response_data  : in    std_ulogic_vector(bus_bits - 1 downto 0);

    matcher_valid     : out   std_ulogic;
    matcher_bytes     : out   beat_t;
    matcher_starts    : out   std_ulogic_vector(beat_bytes - 1 downto 0);
    matched           : in    std_ulogic_vector(group_count * beat_bytes - 1 downto 0);
    empty_row_matches : in    std_ulogic_vector(group_count - 1 downto 0);

    in_slot  : in    slot_t;
    out_slot : out   slot_t
  );
end entity page_unit;

architecture rtl of page_unit is

  -- A lane reads at most one line per cycle, so it needs fewer outstanding beats than a wider bus.
  constant fifo_beats : positive := maximum(4 * burst_beats, outstanding_beats * line_t'length / bus_bits);

  signal descriptor : vector_array(0 to descriptor_words - 1)(word_t'range) := (others => (others => '0'));
  signal word_index : unsigned(log2_ceil(descriptor_words) - 1 downto 0);
  signal start      : std_ulogic;
  signal page       : page_t;
  signal command    : buffer_command_t;

  signal read_valid : std_ulogic;
  signal read_ready : std_ulogic;
  -- The line, from the top bit: last, stop, first and the data.
  signal read_line   : std_ulogic_vector(line_t'length + 8 downto 0);
  signal read_first  : natural range 0 to line_bytes;
  signal read_stop   : natural range 0 to line_bytes;
  signal line_valid  : std_ulogic;
  signal line_ready  : std_ulogic;
  signal queued_line : std_ulogic_vector(read_line'range);

  signal record_valid  : std_ulogic;
  signal record_kind   : record_kind_t;
  signal record_word   : word_t;
  signal record_faults : page_faults_t;

begin

  command <= (start, pages_address, unsigned(descriptor(first_byte_word)), unsigned(descriptor(stop_byte_word)));
  page    <=
  (
    codec              => descriptor(format_word)(codec_t'range),
    has_level_prefix   => descriptor(format_word)(2),
    level_bytes        => unsigned(descriptor(level_bytes_word)(page_size_t'range)),
    uncompressed_bytes => unsigned(descriptor(uncompressed_bytes_word)(page_size_t'range)),
    max_value_count    => unsigned(descriptor(max_value_count_word)(page_size_t'range)),
    is_text            => descriptor(format_word)(4),
    has_checksum       => descriptor(format_word)(3),
    checksum           => descriptor(checksum_word)
  );

  exchange_words : process (clk) is
  begin
    if rising_edge(clk) then
      start <= load and (and word_index);
      if load = '1' then
        descriptor <= descriptor(1 to descriptor'high) & descriptor_word;
        word_index <= word_index + 1;
      end if;

      out_slot <= in_slot;
      if in_slot.is_free = '1' then
        out_slot <=
        (
          is_free   => not record_valid,
          is_filled => record_valid,
          content   => record_kind & record_faults & descriptor(tag_word)(20 downto 0) & record_word
        );
      end if;
      done <= in_slot.is_free and record_valid and to_logic(record_kind = end_record);

      if reset = '1' then
        word_index <= (others => '0');
        start <= '0';
        out_slot.is_free <= '0';
        out_slot.is_filled <= '0';
        done <= '0';
      end if;
    end if;
  end process exchange_words;

  reader : entity work.buffer_reader
    generic map (
      bus_bits => bus_bits, element_bits => 8, lane_count => line_bytes, fifo_beats => fifo_beats
    )
    port map (
      clk            => clk,
      reset          => reset,
      command        => command,
      command_ready  => open,
      unlock         => open,
      request        => request,
      request_ready  => request_ready,
      response_valid => response_valid,
      response_data  => response_data,
      out_valid      => read_valid,
      out_ready      => read_ready,
      out_data       => read_line(line_t'range),
      out_first      => read_first,
      out_stop       => read_stop,
      out_last       => read_line(read_line'high)
    );

  read_line(67 downto 64) <= std_ulogic_vector(to_unsigned(read_first, 4));
  read_line(71 downto 68) <= std_ulogic_vector(to_unsigned(read_stop, 4));

  -- Separates the lane's ready signal from the reader's RAM.
  line_fifo : entity work.stream_fifo
    generic map (
      width => read_line'length, depth => 8
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => read_valid and read_ready,
      in_data   => read_line,
      has_room  => read_ready,
      out_valid => line_valid,
      out_ready => line_ready,
      out_data  => queued_line
    );

  lane : entity work.page_lane
    generic map (
      group_count => group_count, latency => latency
    )
    port map (
      clk               => clk,
      reset             => reset,
      start             => start,
      page              => page,
      in_valid          => line_valid,
      in_ready          => line_ready,
      in_data           => queued_line(line_t'range),
      in_first          => to_integer(unsigned(queued_line(66 downto 64))),
      in_stop           => to_integer(unsigned(queued_line(71 downto 68))),
      in_last           => queued_line(queued_line'high),
      matcher_valid     => matcher_valid,
      matcher_bytes     => matcher_bytes,
      matcher_starts    => matcher_starts,
      matched           => matched,
      empty_row_matches => empty_row_matches,
      out_valid         => record_valid,
      out_ready         => in_slot.is_free,
      out_kind          => record_kind,
      out_word          => record_word,
      out_faults        => record_faults
    );

end architecture rtl;
