-- Computes the item range of a range of lists from its first and last offsets, so that the items can be
-- fetched before their lengths. Requires a reset before each command.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.field_pkg.all;

entity offset_bounds is
  generic (
    bus_bits    : positive;
    offset_bits : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    arrow_buffer : in    buffer_t;
    command      : in    range_t;
    -- Pulses for one cycle if the command's range is reversed or exceeds arrow_buffer.size.
    rejected : out   std_ulogic;

    request        : out   burst_t;
    request_ready  : in    std_ulogic;
    response_valid : in    std_ulogic;
    response_data  : in    std_ulogic_vector(bus_bits - 1 downto 0);

    items : out   range_t := ('0', (others => '0'), (others => '0'));
    -- Set from items.valid until the reset.
    has_bounds : out   std_ulogic
  );
end entity offset_bounds;

architecture rtl of offset_bounds is

  constant beat_shift : natural := log2_ceil(bus_bits / 8);
  constant beat_words : positive := bus_bits / 32;

  type state_t is (idle, addressing, requesting, finished);

  signal state              : state_t;
  signal is_second_request  : boolean;
  signal is_second_response : boolean;
  signal address            : address_t := (others => '0');
  signal lane               : natural range 0 to beat_words - 1;

  function get_offset_address (
    base : address_t;
    index : index_t
  ) return address_t is
  begin
    return base + shift_left(resize(index, address_t'length), log2_ceil(offset_bits / 8));
  end function get_offset_address;

begin

  request.valid   <= to_logic(state = requesting);
  request.address <= address(address'high downto beat_shift) & (beat_shift - 1 downto 0 => '0');
  request.length  <= (others => '0');

  read_bounds : process (clk) is
    variable index : index_t;
    variable words : vector_array(0 to beat_words - 1)(word_t'range);
  begin
    if rising_edge(clk) then
      case state is
        when idle =>
          if command.valid = '1' and command.first <= command.last and command.last < arrow_buffer.size then
            state <= addressing;
          else
            rejected <= command.valid;
          end if;

        when addressing =>
          index := command.last when is_second_request else command.first;
          address <= get_offset_address(arrow_buffer.address, index);
          state <= requesting;

        when requesting =>
          if request_ready = '1' then
            is_second_request <= true;
            state <= finished when is_second_request else addressing;
          end if;

        when finished =>
          null;
      end case;

      index := command.last when is_second_response or response_valid = '1' else command.first;
      lane <= modulo(shift_right(get_offset_address(arrow_buffer.address, index), 2), beat_words);
      for word_index in words'range loop
        words(word_index) := element(response_data, word_index, 32);
      end loop;
      items.valid <= '0';
      if response_valid = '1' then
        items.first <= items.last;
        items.last <= unsigned(words(lane));
        items.valid <= to_logic(is_second_response);
        has_bounds <= to_logic(is_second_response);
        is_second_response <= true;
      end if;

      if reset = '1' then
        state <= idle;
        is_second_request <= false;
        is_second_response <= false;
        items.valid <= '0';
        has_bounds <= '0';
        rejected <= '0';
      end if;
    end if;
  end process read_bounds;

end architecture rtl;
