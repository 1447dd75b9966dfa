-- Passes each descriptor to a lane that has no page, in the order of the descriptors.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;
  use work.page_pkg.all;

entity page_dispatcher is
  generic (
    lane_count : positive
  );
  port (
    clk   : in    std_ulogic;
    reset : in    std_ulogic;

    -- The words of the descriptors. Without descriptors, the stream is one empty transfer.
    in_valid    : in    std_ulogic;
    in_ready    : out   std_ulogic;
    in_word     : in    word_t;
    in_is_empty : in    std_ulogic;
    in_last     : in    std_ulogic;

    -- One-hot: the lane that loads descriptor_word. A lane is busy from its first word until it pulses done.
    load            : out   std_ulogic_vector(0 to lane_count - 1);
    descriptor_word : out   word_t;
    done            : in    std_ulogic_vector(0 to lane_count - 1);
    -- Set from the completion of the last page until the reset.
    finished : out   std_ulogic
  );
end entity page_dispatcher;

architecture rtl of page_dispatcher is

  signal busy_lanes : std_ulogic_vector(load'range);
  -- One-hot. The search visits one lane per cycle, and candidate_lane is one step ahead of selected_lane.
  signal candidate_lane : std_ulogic_vector(load'range);
  signal selected_lane  : std_ulogic_vector(load'range);
  signal word_index     : unsigned(log2_ceil(descriptor_words) - 1 downto 0);
  signal has_ended      : std_ulogic;

begin

  dispatch_pages : process (clk) is
    variable loading_lane : std_ulogic_vector(load'range);
  begin
    if rising_edge(clk) then
      loading_lane := selected_lane and (in_valid and in_ready and not in_is_empty);
      load <= loading_lane;
      descriptor_word <= in_word;
      busy_lanes <= (busy_lanes and not done) or loading_lane;
      finished <= has_ended and (nor busy_lanes);

      if in_ready = '0' then
        candidate_lane <= candidate_lane(lane_count - 1) & candidate_lane(0 to lane_count - 2);
        selected_lane <= candidate_lane;
        in_ready <= or (candidate_lane and not busy_lanes);
      elsif in_valid = '1' then
        word_index <= word_index + 1;
        in_ready <= nand word_index;
        has_ended <= in_last;
      end if;

      if reset = '1' then
        load <= (others => '0');
        busy_lanes <= (others => '0');
        candidate_lane <= (0 => '1', others => '0');
        word_index <= (others => '0');
        in_ready <= '0';
        has_ended <= '0';
        finished <= '0';
      end if;
    end if;
  end process dispatch_pages;

end architecture rtl;
