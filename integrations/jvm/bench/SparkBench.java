package fletchgen.bench;

import fletchgen.tests.LocalSpark;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.hadoop.fs.FileUtil;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Times queries end to end, from SQL text to result, alternately with the rule off and on.
 *
 * <p>The arguments are the Parquet file of the thesis's table, a file that contains the thesis's
 * pattern, and a regex that selects the cases.
 */
public final class SparkBench {
  private static final double MIN_MILLIS_PER_MODE = 4000;
  private static final Case WARM_UP = new Case("thesis", "string RLIKE '^b'");

  private static final Map<String, String> TABLES =
      Map.of(
          "tiny", "USING parquet AS SELECT * FROM thesis LIMIT 100",
          "tenfold", "USING parquet AS SELECT value, string FROM thesis CROSS JOIN range(10)",
          "orc", "USING orc AS SELECT * FROM thesis",
          "short", "USING parquet AS SELECT value, left(string, 8) string FROM thesis",
          "dictionary",
              "USING parquet AS SELECT value, repeat(value || 'ab', 8) string FROM thesis",
          "accented",
              "USING parquet AS SELECT value, translate(string, 'e', 'é') string FROM thesis",
          "long",
              "USING parquet AS SELECT value, repeat(string, 100) string"
                  + " FROM thesis WHERE value = 1");

  private static final List<Case> CASES =
      List.of(
          new Case("thesis", "string RLIKE :A"),
          new Case("thesis", "length(string) > 0"),
          new Case("thesis", "string RLIKE '[0-9]{3}[a-z]{2}'"),
          new Case("thesis", "string RLIKE '^a'"),
          new Case("thesis", "string LIKE '%Taxi%Taxi%'"),
          new Case("thesis", "string LIKE '%Taxi%'"),
          new Case("thesis", "string LIKE '%a%'"),
          new Case("thesis", "string ILIKE '%teratide%'"),
          new Case("thesis", "string LIKE ANY ('%Taxi%', '%Tram%', '%Bus%', '%Ferry%')"),
          new Case("thesis", "value <= 1 AND string RLIKE :A"),
          new Case("thesis", "value <= 8 AND string RLIKE '^a'"),
          new Case("thesis", "value <= 8 AND string LIKE '%a%'"),
          new Case("thesis", "value > 1 OR string LIKE '%Taxi%'"),
          new Case("orc", "string RLIKE '[0-9]{3}[a-z]{2}'"),
          new Case("orc", "string LIKE '%a%'"),
          new Case("short", "string RLIKE '^a'"),
          new Case("short", "string LIKE '%ab%'"),
          new Case("dictionary", "string RLIKE '7a'"),
          new Case("dictionary", "string LIKE '%ab%'"),
          new Case("accented", "string LIKE '%Taxi%'"),
          new Case("accented", "string ILIKE '%taxi%'"),
          new Case("long", "string RLIKE '^a'"),
          new Case("long", "string LIKE '%a%'"),
          new Case("tenfold", "string LIKE '%Taxi%Taxi%'"),
          new Case("tenfold", "string LIKE '%Taxi%'"),
          new Case("tiny", "string RLIKE '[0-9]{3}[a-z]{2}'"));

  private record Case(String table, String condition) {}

  private record Timing(double milliseconds, List<Row> rows) {}

  private final SparkSession spark;
  private final Map<String, Object> parameters;

  private SparkBench(SparkSession spark, String patternA) {
    this.spark = spark;
    this.parameters = Map.of("A", patternA);
  }

  public static void main(String[] arguments) throws Exception {
    Path temporaryDirectory = Files.createTempDirectory("fletchgen-bench");
    try (SparkSession spark = LocalSpark.createBuilder(temporaryDirectory).getOrCreate()) {
      spark.conf().set("spark.sql.parquet.compression.codec", "none");
      spark.conf().set("spark.sql.orc.compression.codec", "none");
      spark.read().parquet(arguments[0]).createTempView("thesis");
      var bench = new SparkBench(spark, Files.readString(Path.of(arguments[1])).strip());
      for (int iteration = 0; iteration < 10; iteration++) {
        bench.timeQuery(WARM_UP, iteration % 2 == 0);
      }
      var isSelected = Pattern.compile(arguments[2]).asPredicate();
      System.out.println(
          "| Table | Condition | Stock | Accelerated | Speed-up |\n|---|---|--:|--:|--:|");
      CASES.stream()
          .filter(query -> isSelected.test(query.table + " " + query.condition))
          .forEach(bench::measureCase);
      Files.readAllLines(Path.of("/proc/self/status")).stream()
          .filter(line -> line.startsWith("VmHWM:"))
          .forEach(line -> System.out.println(line.replace("VmHWM:", "\nPeak memory:")));
    } finally {
      FileUtil.fullyDelete(temporaryDirectory.toFile());
    }
  }

  private void measureCase(Case query) {
    if (!spark.catalog().tableExists(query.table)) {
      spark.sql("CREATE TABLE " + query.table + " " + TABLES.get(query.table));
    }
    var baseline = new ArrayList<Timing>();
    var accelerated = new ArrayList<Timing>();
    while (Math.min(sumMillis(baseline), sumMillis(accelerated)) < MIN_MILLIS_PER_MODE) {
      boolean isEnabled =
          sumMillis(accelerated) < Math.min(sumMillis(baseline), MIN_MILLIS_PER_MODE);
      (isEnabled ? accelerated : baseline).add(timeQuery(query, isEnabled));
    }
    if (!accelerated.stream().allMatch(timing -> timing.rows.equals(baseline.get(0).rows))) {
      throw new AssertionError("the results differ for " + query);
    }
    System.out.printf(
        "| %s | `%s` | %,.0f ms | %,.0f ms | %.2fx |%n",
        query.table,
        query.condition,
        getMedianMillis(baseline),
        getMedianMillis(accelerated),
        getMedianMillis(baseline) / getMedianMillis(accelerated));
  }

  private Timing timeQuery(Case query, boolean isEnabled) {
    spark.conf().set("spark.fletchgen.enabled", isEnabled);
    String sql = "SELECT sum(value) FROM " + query.table + " WHERE " + query.condition;
    long start = System.nanoTime();
    List<Row> rows = spark.sql(sql, parameters).collectAsList();
    return new Timing((System.nanoTime() - start) / 1e6, rows);
  }

  private static double sumMillis(List<Timing> timings) {
    return timings.stream().mapToDouble(Timing::milliseconds).sum();
  }

  private static double getMedianMillis(List<Timing> timings) {
    return timings.stream()
        .mapToDouble(Timing::milliseconds)
        .sorted()
        .toArray()[timings.size() / 2];
  }
}
