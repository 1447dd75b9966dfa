-- The stream component that writes the offsets of lists or strings, as the prefix sums of their lengths.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.memory_pkg.all;
  use work.field_pkg.all;

entity length_writer is
  generic (
    bus_bits    : positive;
    offset_bits : positive;
    lane_count  : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;
    -- Resets items.total to 0.
    clear : in    std_ulogic;

    arrow_buffer  : in    buffer_t;
    write_control : in    write_control_t;
    in_data       : in    std_ulogic_vector(32 * lane_count - 1 downto 0);
    state         : out   writer_state_t;
    -- The top bit of items.total is a sticky overflow flag.
    items : out   item_total_t := ((others => '0'), '0');

    request : out   write_request_t(wdata(bus_bits - 1 downto 0), wstrb(bus_bits / 8 - 1 downto 0));
    reply   : in    write_reply_t
  );
end entity length_writer;

architecture rtl of length_writer is

  constant level_count : natural := log2_ceil(lane_count);

  subtype sum_t is unsigned(32 + level_count downto 0);

  type stage_t is record
    -- In stage n, each lane has the sum of the 2 ** n lengths up to and including its own.
    sums  : unsigned_array(0 to lane_count - 1)(sum_t'range);
    count : count_t;
    last  : std_ulogic;
  end record stage_t;

  type stage_array is array (0 to level_count) of stage_t;

  signal valid  : std_ulogic_vector(0 to level_count + 1);
  signal stages : stage_array;

  signal offsets        : std_ulogic_vector(lane_count * offset_bits - 1 downto 0) := (others => '0');
  signal offsets_count  : count_t;
  signal offsets_last   : std_ulogic;
  signal offset_control : write_control_t;

begin

  offset_control <=
  (
    write_control.start,
    valid(valid'high) and state.ready,
    offsets_count,
    offsets_last,
    write_control.total
  );

  accumulate_lengths : process (clk) is
    variable offset : sum_t;
  begin
    if rising_edge(clk) then
      if state.ready = '1' then
        -- A command starts with a length of 0, which writes the start offset of its first list.
        valid <= (write_control.valid or write_control.start) & valid(0 to level_count);
        stages(0).count <= 1 when write_control.start = '1' else write_control.count;
        stages(0).last <= write_control.last;
        for lane in 0 to lane_count - 1 loop
          stages(0).sums(lane) <= resize(unsigned(element(in_data, lane, 32)), sum_t'length) and
                                  to_logic(lane < write_control.count);
        end loop;

        for level in 1 to level_count loop
          stages(level) <= stages(level - 1);
          for lane in 2 ** (level - 1) to lane_count - 1 loop
            stages(level).sums(lane) <= stages(level - 1).sums(lane) + stages(level - 1).sums(lane - 2 ** (level - 1));
          end loop;
        end loop;

        for lane in 0 to lane_count - 1 loop
          offset := stages(level_count).sums(lane) + items.total;
          offsets(offset_bits * lane + 30 downto offset_bits * lane) <= std_ulogic_vector(offset(30 downto 0));
        end loop;
        offsets_count <= stages(level_count).count;
        offsets_last <= stages(level_count).last;
        if valid(level_count) = '1' then
          items <= ((or offset(offset'high downto 31)) & offset(30 downto 0), stages(level_count).last);
        end if;
      end if;

      if write_control.start = '1' then
        items.closed <= '0';
      end if;
      if clear = '1' then
        items.total <= (others => '0');
      end if;
      if reset = '1' then
        valid <= (others => '0');
      end if;
    end if;
  end process accumulate_lengths;

  writer : entity work.value_writer
    generic map (
      bus_bits => bus_bits, element_bits => offset_bits, lane_count => lane_count
    )
    port map (
      clk           => clk,
      reset         => reset,
      arrow_buffer  => arrow_buffer,
      write_control => offset_control,
      in_data       => offsets,
      state         => state,
      request       => request,
      reply         => reply
    );

end architecture rtl;
