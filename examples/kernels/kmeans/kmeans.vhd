-- One K-means iteration, at one point per cycle, for up to eight centroids of up to four
-- coordinates.
--
-- The kernel loads the centroids, adds each point to the cluster of the nearest centroid (the
-- lowest index in a tie), and writes one row per cluster.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.common_pkg.all;

entity kmeans is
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

    centroids_firstidx : in    std_logic_vector(31 downto 0);
    centroids_lastidx  : in    std_logic_vector(31 downto 0);

    centroids_coords_valid        : in    std_logic;
    centroids_coords_ready        : out   std_logic;
    centroids_coords_dvalid       : in    std_logic;
    centroids_coords_last         : in    std_logic;
    centroids_coords_length       : in    std_logic_vector(31 downto 0);
    centroids_coords_count        : in    std_logic_vector(0 downto 0);
    centroids_coords_cmd_valid    : out   std_logic;
    centroids_coords_cmd_ready    : in    std_logic;
    centroids_coords_cmd_firstidx : out   std_logic_vector(index_width - 1 downto 0);
    centroids_coords_cmd_lastidx  : out   std_logic_vector(index_width - 1 downto 0);
    centroids_coords_cmd_tag      : out   std_logic_vector(tag_width - 1 downto 0);
    centroids_coords_unl_valid    : in    std_logic;
    centroids_coords_unl_ready    : out   std_logic;
    centroids_coords_unl_tag      : in    std_logic_vector(tag_width - 1 downto 0);

    centroids_coords_item_valid  : in    std_logic;
    centroids_coords_item_ready  : out   std_logic;
    centroids_coords_item_dvalid : in    std_logic;
    centroids_coords_item_last   : in    std_logic;
    centroids_coords_item        : in    std_logic_vector(63 downto 0);
    centroids_coords_item_count  : in    std_logic_vector(2 downto 0);

    points_firstidx : in    std_logic_vector(31 downto 0);
    points_lastidx  : in    std_logic_vector(31 downto 0);

    points_coords_valid        : in    std_logic;
    points_coords_ready        : out   std_logic;
    points_coords_dvalid       : in    std_logic;
    points_coords_last         : in    std_logic;
    points_coords_length       : in    std_logic_vector(31 downto 0);
    points_coords_count        : in    std_logic_vector(0 downto 0);
    points_coords_cmd_valid    : out   std_logic;
    points_coords_cmd_ready    : in    std_logic;
    points_coords_cmd_firstidx : out   std_logic_vector(index_width - 1 downto 0);
    points_coords_cmd_lastidx  : out   std_logic_vector(index_width - 1 downto 0);
    points_coords_cmd_tag      : out   std_logic_vector(tag_width - 1 downto 0);
    points_coords_unl_valid    : in    std_logic;
    points_coords_unl_ready    : out   std_logic;
    points_coords_unl_tag      : in    std_logic_vector(tag_width - 1 downto 0);

    points_coords_item_valid  : in    std_logic;
    points_coords_item_ready  : out   std_logic;
    points_coords_item_dvalid : in    std_logic;
    points_coords_item_last   : in    std_logic;
    points_coords_item        : in    std_logic_vector(63 downto 0);
    points_coords_item_count  : in    std_logic_vector(2 downto 0);

    clusters_firstidx : in    std_logic_vector(31 downto 0);
    clusters_lastidx  : in    std_logic_vector(31 downto 0);

    clusters_size_valid        : out   std_logic;
    clusters_size_ready        : in    std_logic;
    clusters_size_dvalid       : out   std_logic;
    clusters_size_last         : out   std_logic;
    clusters_size              : out   std_logic_vector(31 downto 0);
    clusters_size_cmd_valid    : out   std_logic;
    clusters_size_cmd_ready    : in    std_logic;
    clusters_size_cmd_firstidx : out   std_logic_vector(index_width - 1 downto 0);
    clusters_size_cmd_lastidx  : out   std_logic_vector(index_width - 1 downto 0);
    clusters_size_cmd_tag      : out   std_logic_vector(tag_width - 1 downto 0);
    clusters_size_unl_valid    : in    std_logic;
    clusters_size_unl_ready    : out   std_logic;
    clusters_size_unl_tag      : in    std_logic_vector(tag_width - 1 downto 0);

    clusters_sums_valid        : out   std_logic;
    clusters_sums_ready        : in    std_logic;
    clusters_sums_dvalid       : out   std_logic;
    clusters_sums_last         : out   std_logic;
    clusters_sums_length       : out   std_logic_vector(31 downto 0);
    clusters_sums_count        : out   std_logic_vector(0 downto 0);
    clusters_sums_cmd_valid    : out   std_logic;
    clusters_sums_cmd_ready    : in    std_logic;
    clusters_sums_cmd_firstidx : out   std_logic_vector(index_width - 1 downto 0);
    clusters_sums_cmd_lastidx  : out   std_logic_vector(index_width - 1 downto 0);
    clusters_sums_cmd_tag      : out   std_logic_vector(tag_width - 1 downto 0);
    clusters_sums_unl_valid    : in    std_logic;
    clusters_sums_unl_ready    : out   std_logic;
    clusters_sums_unl_tag      : in    std_logic_vector(tag_width - 1 downto 0);

    clusters_sums_item_valid  : out   std_logic;
    clusters_sums_item_ready  : in    std_logic;
    clusters_sums_item_dvalid : out   std_logic;
    clusters_sums_item_last   : out   std_logic;
    clusters_sums_item        : out   std_logic_vector(255 downto 0);
    clusters_sums_item_count  : out   std_logic_vector(2 downto 0)
  );
end entity kmeans;

architecture rtl of kmeans is

  constant axis_count   : positive := 4;
  constant max_clusters : positive := 8;

  type state_t is (loading, clustering, writing, finished);

  subtype point_t is std_logic_vector(points_coords_item'range);

  subtype cluster_t is natural range 0 to max_clusters - 1;

  signal state           : state_t;
  signal centroids       : vector_array(cluster_t)(point_t'range);
  signal cluster_count   : natural range 0 to max_clusters;
  signal dimension_count : std_logic_vector(points_coords_item_count'range);

  -- The pipeline: stage 1 has a point and its distances, and stage 2 has the point and its nearest
  -- cluster.
  signal stage_valid     : std_logic_vector(1 to 2);
  signal unlock_pipeline : std_logic_vector(1 to 3);
  signal points          : vector_array(1 to 2)(point_t'range);
  signal distances       : unsigned_array(cluster_t)(35 downto 0);
  signal nearest         : cluster_t;

  signal sizes : unsigned_array(cluster_t)(31 downto 0);
  signal sums  : vector_array(cluster_t)(clusters_sums_item'range);
  signal row   : cluster_t;
  -- One bit per output stream that has not yet accepted the current row.
  signal output_valid : std_logic_vector(0 to 2);

  -- Returns items with the lanes from count upward set to zero, because lanes past the end of a
  -- list are undefined.
  function mask_unused_lanes (
    items : point_t;
    count : std_logic_vector
  ) return point_t is
    variable point : point_t;
  begin
    for axis in 0 to axis_count - 1 loop
      point(16 * axis + 15 downto 16 * axis) := element(items, axis, 16) and to_logic(axis < unsigned(count));
    end loop;
    return point;
  end function mask_unused_lanes;

  function compute_squared_distance (
    a : point_t;
    b : point_t
  ) return unsigned is
    variable difference : signed(16 downto 0);
    variable total      : unsigned(35 downto 0);
  begin
    total := (others => '0');
    for axis in 0 to axis_count - 1 loop
      difference := resize(signed(element(a, axis, 16)), 17) - signed(element(b, axis, 16));
      total      := total + unsigned(difference * difference);
    end loop;
    return total;
  end function compute_squared_distance;

begin

  centroids_coords_cmd_valid    <= start;
  centroids_coords_cmd_firstidx <= centroids_firstidx;
  centroids_coords_cmd_lastidx  <= centroids_lastidx;
  centroids_coords_cmd_tag      <= (others => '0');
  points_coords_cmd_valid       <= start;
  points_coords_cmd_firstidx    <= points_firstidx;
  points_coords_cmd_lastidx     <= points_lastidx;
  points_coords_cmd_tag         <= (others => '0');
  clusters_size_cmd_valid       <= start;
  clusters_size_cmd_firstidx    <= (others => '0');
  clusters_size_cmd_lastidx     <= (others => '0');
  clusters_size_cmd_tag         <= (others => '0');
  clusters_sums_cmd_valid       <= start;
  clusters_sums_cmd_firstidx    <= (others => '0');
  clusters_sums_cmd_lastidx     <= (others => '0');
  clusters_sums_cmd_tag         <= (others => '0');

  -- Each list is one transfer of items, so the lengths are discarded. The unlock follows the last
  -- transfer.
  centroids_coords_ready      <= '1';
  centroids_coords_item_ready <= '1';
  centroids_coords_unl_ready  <= '1';
  points_coords_ready         <= '1';
  points_coords_item_ready    <= to_logic(state = clustering);
  points_coords_unl_ready     <= to_logic(state = clustering);

  clusters_size_valid       <= output_valid(0);
  clusters_size_dvalid      <= to_logic(cluster_count > 0);
  clusters_size_last        <= to_logic(row + 1 >= cluster_count);
  clusters_size             <= std_logic_vector(sizes(row));
  clusters_size_unl_ready   <= '1';
  clusters_sums_valid       <= output_valid(1);
  clusters_sums_dvalid      <= clusters_size_dvalid;
  clusters_sums_last        <= clusters_size_last;
  clusters_sums_length      <= std_logic_vector(resize(unsigned(dimension_count), 32));
  clusters_sums_count       <= "1";
  clusters_sums_unl_ready   <= '1';
  clusters_sums_item_valid  <= output_valid(2);
  clusters_sums_item_dvalid <= clusters_size_dvalid;
  clusters_sums_item_last   <= '1';
  clusters_sums_item        <= sums(row);
  clusters_sums_item_count  <= dimension_count;

  idle   <= not busy;
  busy   <= not done;
  done   <= to_logic(state = finished);
  result <= (others => '0');

  assign_points : process (kcd_clk) is
    variable point       : point_t;
    variable min_cluster : cluster_t;
    variable sum         : signed(63 downto 0);
  begin
    if rising_edge(kcd_clk) then
      point := mask_unused_lanes(points_coords_item, points_coords_item_count);
      points <= (point, points(1));
      stage_valid <= (points_coords_item_valid and points_coords_item_ready) & stage_valid(1);
      min_cluster := 0;
      for cluster in cluster_t loop
        distances(cluster) <= compute_squared_distance(point, centroids(cluster));
        if cluster < cluster_count and distances(cluster) < distances(min_cluster) then
          min_cluster := cluster;
        end if;
      end loop;
      nearest <= min_cluster;

      for cluster in cluster_t loop
        if stage_valid(2) = '1' and cluster = nearest then
          sizes(cluster) <= sizes(cluster) + 1;
          for axis in 0 to axis_count - 1 loop
            sum := signed(element(sums(cluster), axis, 64)) + signed(element(points(2), axis, 16));
            sums(cluster)(64 * axis + 63 downto 64 * axis) <= std_logic_vector(sum);
          end loop;
        end if;
      end loop;

      if kcd_reset = '1' then
        stage_valid <= (others => '0');
        sizes <= (others => (others => '0'));
        sums <= (others => (others => '0'));
      end if;
    end if;
  end process assign_points;

  control : process (kcd_clk) is
  begin
    if rising_edge(kcd_clk) then
      unlock_pipeline <= (points_coords_unl_valid and points_coords_unl_ready) & unlock_pipeline(1 to 2);
      output_valid <= output_valid and not (clusters_size_ready & clusters_sums_ready & clusters_sums_item_ready);

      case state is
        when loading =>
          if centroids_coords_item_valid = '1' and cluster_count < max_clusters then
            centroids(cluster_count) <= mask_unused_lanes(centroids_coords_item, centroids_coords_item_count);
            dimension_count <= centroids_coords_item_count;
            cluster_count <= cluster_count + 1;
          end if;
          state <= clustering when centroids_coords_unl_valid = '1' else loading;

        when clustering =>
          if unlock_pipeline(3) = '1' then
            output_valid <= "111";
            state <= writing;
          end if;

        when writing =>
          if output_valid = "000" and clusters_size_last = '1' then
            state <= finished;
          elsif output_valid = "000" then
            row <= row + 1;
            output_valid <= "111";
          end if;

        when finished =>
          null;
      end case;

      if kcd_reset = '1' then
        state <= loading;
        cluster_count <= 0;
        dimension_count <= (others => '0');
        unlock_pipeline <= (others => '0');
        row <= 0;
        output_valid <= "000";
      end if;
    end if;
  end process control;

end architecture rtl;
