-- The stream component for fixed-size lists. It has the stream interface of length_reader, and does not
-- access memory.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.field_pkg.all;

entity size_reader is
  generic (
    list_size  : positive;
    lane_count : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    command : in    range_t;

    available    : out   std_ulogic;
    read_control : in    read_control_t;
    out_data     : out   std_ulogic_vector(32 * lane_count - 1 downto 0);

    -- The range of all items of the command, and one packet per list.
    items        : out   range_t;
    packet       : out   packet_t;
    packet_ready : in    std_ulogic
  );
end entity size_reader;

architecture rtl of size_reader is
begin

  each_lane : for lane in 0 to lane_count - 1 generate
    out_data(32 * lane + 31 downto 32 * lane) <= std_ulogic_vector(to_unsigned(list_size, 32));
  end generate each_lane;

  scale_range : process (clk) is
  begin
    if rising_edge(clk) then
      items <=
      (
        command.valid and not reset,
        scale_index(command.first,
                     list_size),
        scale_index(command.last,
                     list_size)
      );
    end if;
  end process scale_range;

  queue : entity work.length_queue
    generic map (
      lane_count => lane_count
    )
    port map (
      clk          => clk,
      reset        => reset,
      has_capacity => available,
      read_control => read_control,
      lengths      => out_data,
      packet       => packet,
      packet_ready => packet_ready
    );

end architecture rtl;
