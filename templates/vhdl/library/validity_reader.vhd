-- Reads a validity bitmap from any bit offset, as words of word_rows rows that start at first_row. For a
-- column without a bitmap, nothing is read and every word is all ones. Requires a reset before each command.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.string_pkg.all;

entity validity_reader is
  generic (
    bus_bits : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    command_valid : in    std_ulogic;
    first_row     : in    index_t;
    last_row      : in    index_t;
    -- These must be stable until the reset.
    has_bitmap : in    std_ulogic;
    address    : in    address_t;
    -- The bit offset of row 0.
    first_bit : in    unsigned(2 downto 0);

    request        : out   burst_t;
    request_ready  : in    std_ulogic;
    response_valid : in    std_ulogic;
    response_data  : in    std_ulogic_vector(bus_bits - 1 downto 0);

    out_valid : out   std_ulogic;
    out_ready : in    std_ulogic;
    out_word  : out   row_word_t
  );
end entity validity_reader;

architecture rtl of validity_reader is

  -- A row has one validity bit per 32 offset bits, whose FIFO holds outstanding_beats / 2 beats.
  constant fifo_beats : positive := maximum(2 * burst_beats, outstanding_beats / 16);

  constant lane_count : positive := 16;

  signal command      : buffer_command_t;
  signal packer_ready : std_ulogic;

  signal read_valid : std_ulogic;
  signal read_bits  : std_ulogic_vector(lane_count - 1 downto 0);
  signal read_first : natural range 0 to lane_count;
  signal read_stop  : natural range 0 to lane_count;
  signal read_last  : std_ulogic;

  signal bits_valid : std_ulogic;
  signal bits       : std_ulogic_vector(lane_count - 1 downto 0);
  signal bits_first : natural range 0 to lane_count;
  signal bits_count : natural range 0 to lane_count;
  signal bits_last  : std_ulogic;
  signal word_valid : std_ulogic;
  signal word       : row_word_t;

begin

  issue_command : process (clk) is
  begin
    if rising_edge(clk) then
      command <= (command_valid and has_bitmap and not reset, address, first_row + first_bit, last_row + first_bit);
    end if;
  end process issue_command;

  reader : entity work.buffer_reader
    generic map (
      bus_bits => bus_bits, element_bits => 1, lane_count => lane_count, fifo_beats => fifo_beats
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
      out_ready      => packer_ready,
      out_data       => read_bits,
      out_first      => read_first,
      out_stop       => read_stop,
      out_last       => read_last
    );

  count_bits : process (clk) is
  begin
    if rising_edge(clk) then
      if packer_ready = '1' then
        bits_valid <= read_valid;
        bits <= read_bits;
        bits_first <= read_first;
        bits_count <= read_stop - read_first;
        bits_last <= read_last;
      end if;
      if reset = '1' then
        bits_valid <= '0';
      end if;
    end if;
  end process count_bits;

  packer : entity work.stream_packer
    generic map (
      element_bits => 1, in_lanes => lane_count, out_lanes => word_rows
    )
    port map (
      clk        => clk,
      reset      => reset,
      in_valid   => bits_valid,
      in_ready   => packer_ready,
      in_data    => bits,
      in_first   => bits_first,
      in_count   => bits_count,
      in_last    => bits_last,
      out_valid  => word_valid,
      out_ready  => out_ready,
      out_data   => word,
      out_filled => open,
      out_last   => open
    );

  out_valid <= word_valid or not has_bitmap;
  out_word  <= word or not has_bitmap;

end architecture rtl;
