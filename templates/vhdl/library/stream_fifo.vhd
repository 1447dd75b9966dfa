-- A FIFO in one RAM, whose read register is the output. The latency from push to out_valid is 2 cycles.
--
-- The input has no ready signal, so that a pipeline that never stalls can drive it.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;

entity stream_fifo is
  generic (
    width : positive;
    -- A power of two, greater than slack + 2.
    depth : positive;
    slack : natural := 0
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    push    : in    std_ulogic;
    in_data : in    std_ulogic_vector(width - 1 downto 0);
    -- Registered. Guarantees capacity for a push in this cycle and in each of the next slack cycles.
    has_room : out   std_ulogic;

    out_valid : out   std_ulogic;
    out_ready : in    std_ulogic;
    out_data  : out   std_ulogic_vector(width - 1 downto 0)
  );
end entity stream_fifo;

architecture rtl of stream_fifo is

  -- The top bit distinguishes a full RAM from an empty RAM.
  subtype pointer_t is unsigned(log2_ceil(depth) downto 0);

  signal memory            : vector_array(0 to depth - 1)(in_data'range);
  signal write_pointer     : pointer_t := (others => '0');
  signal read_pointer      : pointer_t := (others => '0');
  signal next_read_pointer : pointer_t := to_unsigned(1, pointer_t'length);
  signal is_empty          : std_ulogic;
  signal fetch             : std_ulogic;

begin

  fetch <= not is_empty and (out_ready or not out_valid);

  access_ram : process (clk) is
  begin
    if rising_edge(clk) then
      if push = '1' then
        memory(modulo(write_pointer, depth)) <= in_data;
      end if;
      if fetch = '1' then
        out_data <= memory(modulo(read_pointer, depth));
      end if;
    end if;
  end process access_ram;

  update_pointers : process (clk) is
  begin
    if rising_edge(clk) then
      if push = '1' then
        write_pointer <= write_pointer + 1;
      end if;
      if fetch = '1' then
        read_pointer <= next_read_pointer;
        next_read_pointer <= next_read_pointer + 1;
      end if;
      is_empty <= not push and (is_empty or (fetch and to_logic(next_read_pointer = write_pointer)));
      has_room <= to_logic(write_pointer - read_pointer <= depth - slack - 2);
      out_valid <= not is_empty or (out_valid and not out_ready);

      if reset = '1' then
        write_pointer <= (others => '0');
        read_pointer <= (others => '0');
        next_read_pointer <= to_unsigned(1, pointer_t'length);
        is_empty <= '1';
        out_valid <= '0';
      end if;
    end if;
  end process update_pointers;

end architecture rtl;
