-- TPC-H query 6, at four rows per cycle. The result is in ten-thousandths.
--
-- TPC-H has no negative price, quantity or discount. A price needs at most 40 bits, and a discount
-- 8 bits.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;

entity q6 is
  generic (
    index_width : integer := 32;
    tag_width   : integer := 1
  );
  port (
    kcd_clk   : in    std_logic;
    kcd_reset : in    std_logic;
    start     : in    std_logic;
    stop      : in    std_logic;
    reset     : in    std_logic;
    idle      : out   std_logic;
    busy      : out   std_logic;
    done      : out   std_logic;
    result    : out   std_logic_vector(63 downto 0);

    date_start     : in    std_logic_vector(31 downto 0);
    date_end       : in    std_logic_vector(31 downto 0);
    discount_min   : in    std_logic_vector(7 downto 0);
    discount_max   : in    std_logic_vector(7 downto 0);
    quantity_limit : in    std_logic_vector(31 downto 0);

    lineitem_firstidx : in    std_logic_vector(31 downto 0);
    lineitem_lastidx  : in    std_logic_vector(31 downto 0);

    lineitem_quantity_valid        : in    std_logic;
    lineitem_quantity_ready        : out   std_logic;
    lineitem_quantity_dvalid       : in    std_logic;
    lineitem_quantity_last         : in    std_logic;
    lineitem_quantity              : in    std_logic_vector(255 downto 0);
    lineitem_quantity_count        : in    std_logic_vector(2 downto 0);
    lineitem_quantity_cmd_valid    : out   std_logic;
    lineitem_quantity_cmd_ready    : in    std_logic;
    lineitem_quantity_cmd_firstidx : out   std_logic_vector(index_width - 1 downto 0);
    lineitem_quantity_cmd_lastidx  : out   std_logic_vector(index_width - 1 downto 0);
    lineitem_quantity_cmd_tag      : out   std_logic_vector(tag_width - 1 downto 0);
    lineitem_quantity_unl_valid    : in    std_logic;
    lineitem_quantity_unl_ready    : out   std_logic;
    lineitem_quantity_unl_tag      : in    std_logic_vector(tag_width - 1 downto 0);

    lineitem_price_valid        : in    std_logic;
    lineitem_price_ready        : out   std_logic;
    lineitem_price_dvalid       : in    std_logic;
    lineitem_price_last         : in    std_logic;
    lineitem_price              : in    std_logic_vector(255 downto 0);
    lineitem_price_count        : in    std_logic_vector(2 downto 0);
    lineitem_price_cmd_valid    : out   std_logic;
    lineitem_price_cmd_ready    : in    std_logic;
    lineitem_price_cmd_firstidx : out   std_logic_vector(index_width - 1 downto 0);
    lineitem_price_cmd_lastidx  : out   std_logic_vector(index_width - 1 downto 0);
    lineitem_price_cmd_tag      : out   std_logic_vector(tag_width - 1 downto 0);
    lineitem_price_unl_valid    : in    std_logic;
    lineitem_price_unl_ready    : out   std_logic;
    lineitem_price_unl_tag      : in    std_logic_vector(tag_width - 1 downto 0);

    lineitem_discount_valid        : in    std_logic;
    lineitem_discount_ready        : out   std_logic;
    lineitem_discount_dvalid       : in    std_logic;
    lineitem_discount_last         : in    std_logic;
    lineitem_discount              : in    std_logic_vector(255 downto 0);
    lineitem_discount_count        : in    std_logic_vector(2 downto 0);
    lineitem_discount_cmd_valid    : out   std_logic;
    lineitem_discount_cmd_ready    : in    std_logic;
    lineitem_discount_cmd_firstidx : out   std_logic_vector(index_width - 1 downto 0);
    lineitem_discount_cmd_lastidx  : out   std_logic_vector(index_width - 1 downto 0);
    lineitem_discount_cmd_tag      : out   std_logic_vector(tag_width - 1 downto 0);
    lineitem_discount_unl_valid    : in    std_logic;
    lineitem_discount_unl_ready    : out   std_logic;
    lineitem_discount_unl_tag      : in    std_logic_vector(tag_width - 1 downto 0);

    lineitem_shipdate_valid        : in    std_logic;
    lineitem_shipdate_ready        : out   std_logic;
    lineitem_shipdate_dvalid       : in    std_logic;
    lineitem_shipdate_last         : in    std_logic;
    lineitem_shipdate              : in    std_logic_vector(127 downto 0);
    lineitem_shipdate_count        : in    std_logic_vector(2 downto 0);
    lineitem_shipdate_cmd_valid    : out   std_logic;
    lineitem_shipdate_cmd_ready    : in    std_logic;
    lineitem_shipdate_cmd_firstidx : out   std_logic_vector(index_width - 1 downto 0);
    lineitem_shipdate_cmd_lastidx  : out   std_logic_vector(index_width - 1 downto 0);
    lineitem_shipdate_cmd_tag      : out   std_logic_vector(tag_width - 1 downto 0);
    lineitem_shipdate_unl_valid    : in    std_logic;
    lineitem_shipdate_unl_ready    : out   std_logic;
    lineitem_shipdate_unl_tag      : in    std_logic_vector(tag_width - 1 downto 0)
  );
end entity q6;

architecture rtl of q6 is

  constant lane_count : positive := lineitem_shipdate'length / 32;

  signal all_valid : std_logic;
  signal prices    : unsigned_array(0 to lane_count - 1)(39 downto 0);
  signal discounts : unsigned_array(0 to lane_count - 1)(7 downto 0);
  signal revenues  : unsigned_array(0 to lane_count - 1)(47 downto 0);
  signal total     : unsigned(result'range);
  -- The last flag, delayed by one cycle per pipeline stage.
  signal last_pipeline : std_logic_vector(0 to 2);

begin

  lineitem_quantity_cmd_valid    <= start;
  lineitem_quantity_cmd_firstidx <= lineitem_firstidx;
  lineitem_quantity_cmd_lastidx  <= lineitem_lastidx;
  lineitem_quantity_cmd_tag      <= (others => '0');
  lineitem_quantity_unl_ready    <= '1';
  lineitem_price_cmd_valid       <= start;
  lineitem_price_cmd_firstidx    <= lineitem_firstidx;
  lineitem_price_cmd_lastidx     <= lineitem_lastidx;
  lineitem_price_cmd_tag         <= (others => '0');
  lineitem_price_unl_ready       <= '1';
  lineitem_discount_cmd_valid    <= start;
  lineitem_discount_cmd_firstidx <= lineitem_firstidx;
  lineitem_discount_cmd_lastidx  <= lineitem_lastidx;
  lineitem_discount_cmd_tag      <= (others => '0');
  lineitem_discount_unl_ready    <= '1';
  lineitem_shipdate_cmd_valid    <= start;
  lineitem_shipdate_cmd_firstidx <= lineitem_firstidx;
  lineitem_shipdate_cmd_lastidx  <= lineitem_lastidx;
  lineitem_shipdate_cmd_tag      <= (others => '0');
  lineitem_shipdate_unl_ready    <= '1';

  -- Streams with the same range and the same lane count have the same rows in each transfer.
  all_valid <= lineitem_quantity_valid and lineitem_price_valid and lineitem_discount_valid and lineitem_shipdate_valid;

  lineitem_quantity_ready <= all_valid;
  lineitem_price_ready    <= all_valid;
  lineitem_discount_ready <= all_valid;
  lineitem_shipdate_ready <= all_valid;

  idle   <= not busy;
  result <= std_logic_vector(total);

  accumulate : process (kcd_clk) is
    variable date     : signed(31 downto 0);
    variable discount : unsigned(63 downto 0);
    variable sum      : unsigned(total'range);
  begin
    if rising_edge(kcd_clk) then
      sum := total;
      for lane in 0 to lane_count - 1 loop
        date := signed(element(lineitem_shipdate, lane, 32));
        discount := unsigned(element(lineitem_discount, lane, 64));
        prices(lane) <= resize(unsigned(element(lineitem_price, lane, 64)), 40);
        discounts(lane) <= (others => '0');
        if all_valid = '1' and lane < unsigned(lineitem_shipdate_count) and
           date >= signed(date_start) and date < signed(date_end) and
           discount >= unsigned(discount_min) and discount <= unsigned(discount_max) and
           unsigned(element(lineitem_quantity, lane, 64)) < unsigned(quantity_limit) then
          discounts(lane) <= resize(discount, 8);
        end if;
        revenues(lane) <= prices(lane) * discounts(lane);
        sum := sum + revenues(lane);
      end loop;
      total <= sum;

      last_pipeline <= (all_valid and lineitem_shipdate_last) & last_pipeline(0 to last_pipeline'high - 1);
      busy <= start or (busy and not last_pipeline(last_pipeline'high));
      done <= done or last_pipeline(last_pipeline'high);

      if kcd_reset = '1' then
        prices <= (others => (others => '0'));
        discounts <= (others => (others => '0'));
        revenues <= (others => (others => '0'));
        total <= (others => '0');
        last_pipeline <= (others => '0');
        busy <= '0';
        done <= '0';
      end if;
    end if;
  end process accumulate;

end architecture rtl;
