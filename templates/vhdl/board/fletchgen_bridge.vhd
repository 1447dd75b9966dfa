-- Executes the reads and writes that a host requests over a serial link, one request at a time.
--
-- A request consists of a header, an address and, for a write, the data words. The header has the word count
-- minus 1 in bits 7 to 0, the write flag in bit 8, and host-defined bits above that. The reply consists of
-- the words that were read, followed by the header. A corrupt request gets no reply.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.fletchgen_common_pkg.all;
  use work.fletchgen_board_pkg.all;

entity fletchgen_bridge is
  generic (
    cycles_per_bit : positive
  );
  port (
    clk : in    std_ulogic;
    rx  : in    std_ulogic;
    tx  : out   std_ulogic;
    -- One bus per address region.
    requests : out   request_array;
    replies  : in    reply_array
  );
end entity fletchgen_bridge;

architecture rtl of fletchgen_bridge is

  constant frame_words : positive := 512;
  constant write_bit   : natural  := 8;

  type state_t is (idle, reading_header, reading_address, requesting, waiting, sending_data, sending_header);

  signal state           : state_t := idle;
  signal header          : word_t;
  signal address         : unsigned(31 downto 0);
  signal remaining_words : unsigned(7 downto 0);
  signal reply           : reply_t;

  signal rx_valid : std_ulogic;
  signal rx_byte  : byte_t;
  signal is_busy  : std_ulogic;
  signal received : std_ulogic;
  signal index    : natural range 0 to frame_words - 1 := 0;
  signal word     : word_t;

  signal response_valid : std_ulogic;
  signal response_ready : std_ulogic;
  signal response_word  : word_t;
  signal response_last  : std_ulogic;
  signal tx_valid       : std_ulogic;
  signal tx_ready       : std_ulogic;
  signal tx_byte        : byte_t;

begin

  uart_in : entity work.fletchgen_uart_receiver
    generic map (
      cycles_per_bit => cycles_per_bit
    )
    port map (
      clk       => clk,
      rx        => rx,
      out_valid => rx_valid,
      out_byte  => rx_byte
    );

  frames_in : entity work.fletchgen_frame_receiver
    generic map (
      min_words => 3, max_words => frame_words
    )
    port map (
      clk      => clk,
      in_valid => rx_valid,
      in_byte  => rx_byte,
      busy     => is_busy,
      received => received,
      index    => index,
      word     => word
    );

  is_busy        <= to_logic(state /= idle);
  response_last  <= to_logic(state = sending_header);
  response_valid <= response_last or (to_logic(state = sending_data) and not header(write_bit));

  route_request : process (all) is
  begin
    -- An unmapped address reads as zero.
    reply <= (valid => '1', data => (others => '0'));
    for region in requests'range loop
      requests(region).valid    <= to_logic(state = requesting and address(31 downto 30) = region);
      requests(region).is_write <= header(write_bit);
      requests(region).address  <= address(29 downto 0);
      requests(region).data     <= word;
      if address(31 downto 30) = region then
        reply <= replies(region);
      end if;
    end loop;
  end process route_request;

  serve_request : process (clk) is
  begin
    if rising_edge(clk) then
      case state is
        when idle =>
          if received = '1' then
            index <= 1;
            state <= reading_header;
          end if;

        when reading_header =>
          header <= word;
          remaining_words <= unsigned(word(remaining_words'range));
          index <= 2;
          state <= reading_address;

        when reading_address =>
          address <= unsigned(word);
          state <= requesting;

        when requesting =>
          state <= waiting;

        when waiting =>
          if reply.valid = '1' then
            response_word <= reply.data;
            index <= index + 1;
            state <= sending_data;
          end if;

        when sending_data =>
          if response_ready = '1' and remaining_words = 0 then
            response_word <= header;
            index <= 0;
            state <= sending_header;
          elsif response_ready = '1' then
            remaining_words <= remaining_words - 1;
            address <= address + 4;
            state <= requesting;
          end if;

        when sending_header =>
          if response_ready = '1' then
            state <= idle;
          end if;
      end case;
    end if;
  end process serve_request;

  frames_out : entity work.fletchgen_frame_transmitter
    port map (
      clk       => clk,
      in_valid  => response_valid,
      in_ready  => response_ready,
      in_word   => response_word,
      in_last   => response_last,
      out_valid => tx_valid,
      out_ready => tx_ready,
      out_byte  => tx_byte
    );

  uart_out : entity work.fletchgen_uart_transmitter
    generic map (
      cycles_per_bit => cycles_per_bit
    )
    port map (
      clk      => clk,
      in_valid => tx_valid,
      in_ready => tx_ready,
      in_byte  => tx_byte,
      tx       => tx
    );

end architecture rtl;
