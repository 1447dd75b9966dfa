package fletchgen.tests.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import fletchgen.tests.LocalSpark;
import fletchgen.tests.Samples;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs queries in Spark, and compares the results with the rule enabled and disabled. */
class QueryTest {
  private static final int ROW_COUNT = 20_000;
  private static final String TWO_COLUMN_CONDITION = "s RLIKE 'a.?b' OR t ILIKE '%tram%'";

  private static SparkSession spark;
  private final Map<String, String> settings = new HashMap<>();

  @BeforeAll
  static void startSpark(@TempDir Path directory) {
    spark =
        LocalSpark.createBuilder(directory)
            .config("spark.sql.extendedExplainProviders", "fletchgen.spark.Declined")
            .config(
                "spark.sql.cache.serializer",
                "org.apache.spark.sql.execution.columnar.ArrowCachedBatchSerializer")
            .getOrCreate();
    List<byte[]> columnS = Samples.generateBytes(ROW_COUNT);
    List<String> columnT = Samples.generateStrings(ROW_COUNT + 1);
    List<Row> rows =
        IntStream.range(0, ROW_COUNT)
            .mapToObj(id -> RowFactory.create(id, columnS.get(id), columnT.get(id % 300)))
            .toList();
    var table =
        spark
            .createDataFrame(rows, StructType.fromDDL("id INT, s BINARY, t STRING"))
            .selectExpr("id", "CAST(s AS STRING) AS s", "t", "t COLLATE UTF8_LCASE AS collated");
    table.write().option("parquet.enable.dictionary", false).saveAsTable("plain");
    table.write().option("parquet.enable.dictionary", true).saveAsTable("dictionary");
    table.write().format("orc").saveAsTable("orc");
    table.drop("collated").write().format("json").saveAsTable("json");
    spark.sql("CACHE TABLE cached AS SELECT id, s, t FROM orc");
    spark.sql(
        "CREATE TABLE partitioned_table USING parquet PARTITIONED BY (t)"
            + " AS SELECT id, s, IF(id < 99, 'Tram', 'Bus') t FROM plain");
  }

  @AfterAll
  static void stopSpark() {
    spark.stop();
  }

  @AfterEach
  void resetSettings() {
    settings.keySet().forEach(spark.conf()::unset);
  }

  private void setConfig(String name, String value) {
    settings.put(name, value);
    spark.conf().set(name, value);
  }

  private QueryResult runQuery(String sql, boolean isEnabled) {
    setConfig("spark.fletchgen.enabled", String.valueOf(isEnabled));
    return QueryResult.executeQuery(spark.sql(sql));
  }

  private QueryResult compareWithSpark(String sql) {
    QueryResult expected = runQuery(sql, false);
    QueryResult actual = runQuery(sql, true);
    assertEquals(List.of(), expected.operators());
    assertFalse(expected.rows().isEmpty());
    assertEquals(expected.rows(), actual.rows());
    return actual;
  }

  private QueryResult assertAccelerated(String sql) {
    QueryResult result = compareWithSpark(sql);
    assertTrue(result.sumMetric("tested") > result.sumMetric("undecided"), result.plan());
    assertTrue(result.plan().strip().endsWith("left to Spark) =="), result.plan());
    return result;
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "s RLIKE r'timeout after \\d+ ?ms$'",
        "s RLIKE r'a.b|^$'",
        "s RLIKE r'(?i)\\bk\\b'",
        "s RLIKE '\ufffd'",
        "s NOT RLIKE '[a-k&&[^b]]'",
        "regexp_like(s, '😀.$')",
        "s LIKE '_'",
        "s LIKE '%a_b%'",
        "s LIKE '%Rickshaw%Tram%'",
        "s LIKE '%é%'",
        "s LIKE r'%\\%%\\_%'",
        "s LIKE r'%\\\\_'",
        "s LIKE r'%\\%!!%' ESCAPE '!'",
        "s LIKE '_%%_' ESCAPE '%'",
        "s NOT LIKE '%a%b'",
        "contains(s, r'%\\')",
        "s ILIKE '%K%'",
        "s ILIKE 'I%'",
        "s ILIKE '%s'",
        "s ILIKE 'AB'",
        "s NOT ILIKE '_'",
        "s ILIKE '%rick_haw%TRAM%'",
        "s LIKE ANY ('a_%', '%_b', '%Tram%')",
        "s NOT LIKE ALL ('a_%', '%_b')",
        "s NOT LIKE ANY ('a_%', '%_b', NULL)",
        "s ILIKE ANY ('A_%', '%k')",
        "t IS NOT NULL AND s RLIKE '^'",
        "s IS NOT NULL AND (s RLIKE 'a' OR t RLIKE 'b')",
        "s NOT RLIKE 'a' AND t LIKE '%b%'",
        "(s RLIKE 'a') IS NULL OR (s RLIKE 'b') <=> (t RLIKE 'b')",
        "id % 3 = 0 AND (s RLIKE 'a' OR NOT t LIKE '%b_%') AND length(s) > 2",
        "CASE WHEN id < 5000 THEN s RLIKE 'a' ELSE NOT s RLIKE 'a' END",
        "s RLIKE r'^\\d+\\z' AND CAST(s AS BIGINT) > 7",
      })
  void patternResultEqualsSpark(String condition) {
    assertAccelerated("SELECT id FROM plain WHERE " + condition);
  }

  @ParameterizedTest
  @CsvSource({
    "dictionary, spark.sql.columnVector.offheap.enabled, false",
    "dictionary, spark.sql.columnVector.offheap.enabled, true",
    "dictionary, spark.sql.parquet.columnarReaderBatchSize, 7",
    "plain, spark.sql.columnVector.offheap.enabled, true",
    "plain, spark.sql.adaptive.enabled, false",
    "plain, spark.sql.codegen.factoryMode, NO_CODEGEN",
    "plain, spark.sql.codegen.hugeMethodLimit, 1",
    "orc, spark.sql.adaptive.enabled, true",
    "partitioned_table, spark.sql.adaptive.enabled, true",
    "cached, spark.sql.adaptive.enabled, true",
    "cached, spark.sql.adaptive.enabled, false",
  })
  void everyColumnarScanIsAccelerated(String table, String setting, String value) {
    setConfig(setting, value);
    assertAccelerated(
        "SELECT count(*), sum(id), max(hex(s)) FROM " + table + " WHERE " + TWO_COLUMN_CONDITION);
  }

  @Test
  void dataSourceV2ScanIsAccelerated() {
    setConfig("spark.sql.sources.useV1SourceList", "");
    String file = spark.table("plain").inputFiles()[0];
    spark.read().parquet(file).createOrReplaceTempView("v2");
    QueryResult result = assertAccelerated("SELECT * FROM v2 WHERE " + TWO_COLUMN_CONDITION);
    assertTrue(result.plan().contains("BatchScan"));
  }

  @Test
  void batchOfLongRowsIsMatchedInChunks() {
    spark.sql(
        "CREATE TABLE long USING parquet"
            + " AS SELECT id, repeat('-', 20000) || s AS s FROM plain WHERE id < 2000");
    assertAccelerated("SELECT id FROM long WHERE s RLIKE 'b$'");
  }

  @Test
  void joinsAndSubqueriesReuseOnlyEqualPatterns() {
    String subquery = "(SELECT id FROM plain WHERE s RLIKE '%s' GROUP BY id)";
    String join = "SELECT id FROM " + subquery + " JOIN " + subquery + " USING (id)";
    setConfig("spark.sql.autoBroadcastJoinThreshold", "-1");
    assertFalse(assertAccelerated(join.formatted("a", "b")).plan().contains("ReusedExchange"));
    assertTrue(assertAccelerated(join.formatted("a", "a")).plan().contains("ReusedExchange"));
    assertAccelerated(
        "SELECT id FROM plain WHERE id = (SELECT max(id) FROM orc WHERE s RLIKE 'ab')");
  }

  @Test
  void disjunctionOnOneColumnIsMatchedInOnePass() {
    String sql = "SELECT id FROM plain WHERE s RLIKE 'ab' OR s RLIKE '7$'";
    assertTrue(assertAccelerated(sql).sumMetric("tested") <= ROW_COUNT);
    QueryResult partlyDeclined = compareWithSpark(sql + " OR s RLIKE 'k++'");
    String plan = partlyDeclined.plan();
    assertTrue(partlyDeclined.sumMetric("tested") > 0 && plan.contains("possessive"), plan);
  }

  @Test
  void onlyInvalidUtf8RowsFallBackToSpark() {
    String invalidRowCount =
        runQuery("SELECT count(*) FROM plain WHERE NOT is_valid_utf8(s)", false).rows().get(0);
    QueryResult result = assertAccelerated("SELECT id FROM plain WHERE s RLIKE '^.$'");
    assertTrue(result.sumMetric("undecided") > 0);
    assertEquals(invalidRowCount, "[" + result.sumMetric("undecided") + "]");
  }

  @Test
  void dictionaryEntryIsMatchedOncePerBatch() {
    QueryResult result = assertAccelerated("SELECT id FROM dictionary WHERE t RLIKE 'a'");
    assertTrue(result.sumMetric("tested") < ROW_COUNT / 5);
  }

  @Test
  void switchingEnginesPreservesResult() {
    setConfig("spark.sql.parquet.columnarReaderBatchSize", "100");
    QueryResult result = assertAccelerated("SELECT id FROM plain WHERE id % 10 > 0 OR s RLIKE 'a'");
    QueryResult nativeOnly = assertAccelerated("SELECT id FROM plain WHERE s RLIKE 'a'");
    assertTrue(result.sumMetric("tested") < nativeOnly.sumMetric("tested"));
  }

  @Test
  void explainShowsOperatorBeforeAdaptiveExecution() {
    String sql = "EXPLAIN FORMATTED SELECT count(*) FROM plain WHERE " + TWO_COLUMN_CONDITION;
    String plan = runQuery(sql, true).rows().get(0);
    assertTrue(plan.contains("isFinalPlan=false") && plan.contains("FletchgenMatch"), plan);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '"',
      value = {
        "plain WHERE s RLIKE r'(a)\\1'; back-reference",
        "plain WHERE s ILIKE '%É%'; lower-case ASCII",
        "plain WHERE lower(s) NOT LIKE '%A%'; lower-case ASCII",
        "plain WHERE lower(s) RLIKE 'ab'; not a column",
        "plain WHERE contains(s, t); not a constant",
        "plain WHERE contains(s, CAST(X'C3' AS STRING)); valid UTF-8",
        "plain WHERE collated RLIKE 'tram'; collation",
        "plain WHERE collated LIKE '%tram%'; collation",
        "plain WHERE s COLLATE UTF8_LCASE LIKE '%t_am%'; not a column",
        "plain WHERE s LIKE ALL ('a_%', '%_b'); LIKE ALL and NOT LIKE ANY",
        "json WHERE s RLIKE 'ab'; not a columnar scan",
      })
  void planContainsReasonForDeclinedPattern(String source, String expectedReason) {
    QueryResult result = compareWithSpark("SELECT count(*), sum(id) FROM " + source);
    assertEquals(List.of(), result.operators());
    assertTrue(result.plan().contains(expectedReason), result.plan());
  }

  @ParameterizedTest
  @ValueSource(strings = {"s RLIKE 'a('", "s LIKE r'a\\b'", "s LIKE r'a\\'"})
  void invalidPatternRaisesSameErrorAsSpark(String condition) {
    String sql = "SELECT id FROM plain WHERE " + condition;
    assertEquals(getRootCause(sql, false), getRootCause(sql, true));
  }

  private String getRootCause(String sql, boolean isEnabled) {
    Throwable error = assertThrows(Exception.class, () -> runQuery(sql, isEnabled));
    while (error.getCause() != null) {
      error = error.getCause();
    }
    return error.toString();
  }

  @Test
  void queryFailsIfRequestedBackendIsUnavailable() {
    setConfig("spark.fletchgen.backend", "xrt");
    String message = getRootCause("SELECT id FROM plain WHERE " + TWO_COLUMN_CONDITION, true);
    assertTrue(message.contains("needs a kernel"), message);
  }

  @Test
  void simulatedFpgaResultEqualsSpark() {
    setConfig("spark.fletchgen.backend", "sim");
    setConfig("spark.fletchgen.library", Samples.LIBRARY_DIRECTORY);
    QueryResult result = assertAccelerated("SELECT id FROM plain WHERE s LIKE '%Rickshaw%Tram%'");
    assertEquals(result.sumMetric("tested"), result.sumMetric("onDevice"));
  }
}
