-- The two ends of the shift register that carries the lanes' records to the writer.
--
-- The shift register passes through every lane and never stalls, so each wire connects only adjacent lanes. A
-- slot starts free only if the FIFO has capacity for it.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity record_collector is
  generic (
    -- The number of cycles from first_slot to last_slot.
    lane_count : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    first_slot : out   slot_t;
    last_slot  : in    slot_t;
    -- Set from when no lane fills another slot until the reset.
    finished : in    std_ulogic;

    -- The stream ends with an empty transfer.
    out_valid    : out   std_ulogic;
    out_ready    : in    std_ulogic;
    out_record   : out   record_t;
    out_last     : out   std_ulogic;
    record_count : out   unsigned(31 downto 0)
  );
end entity record_collector;

architecture rtl of record_collector is

  signal has_capacity : std_ulogic;
  signal is_closed    : std_ulogic;
  -- Accompanies the slot that ends the stream.
  signal end_stages : std_ulogic_vector(1 to lane_count + 1);
  -- The last flag and the record.
  signal entry  : std_ulogic_vector(record_t'length downto 0);
  signal queued : std_ulogic_vector(entry'range);

begin

  first_slot.is_filled <= '0';
  first_slot.content   <= (others => '0');
  entry                <= end_stages(end_stages'high) & last_slot.content;
  out_record           <= queued(record_t'range);
  out_last             <= queued(queued'high);

  issue_slots : process (clk) is
  begin
    if rising_edge(clk) then
      first_slot.is_free <= has_capacity and not finished;
      end_stages <= (has_capacity and finished and not is_closed) & end_stages(1 to lane_count);
      is_closed <= is_closed or (has_capacity and finished);
      if last_slot.is_filled = '1' then
        record_count <= record_count + 1;
      end if;

      if reset = '1' then
        first_slot.is_free <= '0';
        end_stages <= (others => '0');
        is_closed <= '0';
        record_count <= (others => '0');
      end if;
    end if;
  end process issue_slots;

  fifo : entity work.stream_fifo
    generic map (
      width => entry'length, depth => 2 ** log2_ceil(lane_count + 6), slack => lane_count + 1
    )
    port map (
      clk       => clk,
      reset     => reset,
      push      => last_slot.is_filled or end_stages(end_stages'high),
      in_data   => entry,
      has_room  => has_capacity,
      out_valid => out_valid,
      out_ready => out_ready,
      out_data  => queued
    );

end architecture rtl;
