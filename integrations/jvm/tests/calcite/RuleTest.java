package fletchgen.tests.calcite;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import fletchgen.calcite.FletchgenFilter;
import fletchgen.calcite.FletchgenFilterRule;
import fletchgen.tests.Samples;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Compares the results of SQL queries with and without the rule. */
class RuleTest {
  private static final List<String> COLUMN_A = Samples.generateStrings(10_000);
  private static final List<String> COLUMN_B = Samples.generateStrings(10_001);
  private static final FakeDremio DREMIO =
      new FakeDremio(
          IntStream.range(0, COLUMN_A.size())
              .mapToObj(id -> new Object[] {id, COLUMN_A.get(id), COLUMN_B.get(id)})
              .toList());

  private final List<String> declineReasons = new ArrayList<>();
  private final FletchgenFilterRule rule =
      new FletchgenFilterRule(FletchgenFilter::new, setting -> null, declineReasons::add);

  private List<List<Object>> checkQuery(String sql, int expectedNodeCount) throws Exception {
    RelNode accelerated = FakeDremio.applyRule(DREMIO.planQuery(sql), rule);
    String plan = RelOptUtil.toString(accelerated);
    long nodeCount = plan.lines().filter(line -> line.contains("FletchgenFilter(")).count();
    assertEquals(expectedNodeCount, nodeCount, plan);
    List<List<Object>> expected = DREMIO.executePlan(DREMIO.planQuery(sql));
    assertFalse(expected.isEmpty());
    assertEquals(expected, DREMIO.executePlan(accelerated));
    return expected;
  }

  private List<List<Object>> checkCondition(String condition, int expectedNodeCount)
      throws Exception {
    return checkQuery("SELECT id, a FROM t WHERE " + condition, expectedNodeCount);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "REGEXP_LIKE(a, 'timeout after \\d+')",
        "REGEXP_LIKE(a, '^a.b')",
        "REGEXP_LIKE(a, '(?i)k$')",
        "NOT REGEXP_LIKE(b, '''')",
        "a LIKE '%a%b'",
        "a LIKE '%\\%'",
        "a LIKE '%!%%' ESCAPE '!'",
        "a NOT LIKE '%.%'",
        "id > 5000 AND a LIKE 'a%' AND b IS NULL",
      })
  void exactPatternIsAccelerated(String condition) throws Exception {
    checkCondition(condition, 1);
    assertEquals(List.of(), declineReasons);
  }

  /** In Calcite's implementation of LIKE, an underscore does not match a line terminator. */
  @Test
  void underscoreMatchesLineTerminatorAsInDremio() throws Exception {
    RelNode like =
        FakeDremio.applyRule(DREMIO.planQuery("SELECT id, a FROM t WHERE a LIKE '_'"), rule);
    assertEquals(checkCondition("REGEXP_LIKE(a, '\\A.\\z')", 1), DREMIO.executePlan(like));
  }

  @Test
  void aggregationAboveFilterIsUnchanged() throws Exception {
    checkQuery(
        "SELECT b, SUM(id) FROM t WHERE REGEXP_LIKE(a, 'Tram.') GROUP BY b ORDER BY 2, 1", 1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"id < 10", "a = 'ab'", "a LIKE 'a%' OR id < 10", "a SIMILAR TO 'a%'"})
  void otherFiltersAreNotRewritten(String condition) throws Exception {
    checkCondition(condition, 0);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '"',
      value = {
        "REGEXP_LIKE(a, '(a)\\1'); back-reference",
        "UPPER(a) LIKE 'AB%'; not a VARCHAR column",
        "a LIKE CASE WHEN id > 99 THEN 'a%' ELSE 'b%' END; not a constant",
      })
  void inexactPatternIsDeclinedWithReason(String condition, String expectedReason)
      throws Exception {
    checkCondition(condition, 0);
    assertTrue(declineReasons.get(0).contains(expectedReason), declineReasons.get(0));
  }

  @Test
  void invalidEscapeIsDeclined() throws Exception {
    FakeDremio.applyRule(DREMIO.planQuery("SELECT id FROM t WHERE a LIKE 'a!b' ESCAPE '!'"), rule);
    assertTrue(declineReasons.get(0).contains("must come before"), declineReasons.get(0));
  }

  @ParameterizedTest
  @ValueSource(strings = {"a LIKE '%Tram%'", "a NOT LIKE '%!'", "REGEXP_LIKE(a, '')"})
  void nullRowIsNeverSelected(String condition) throws Exception {
    assertTrue(checkCondition(condition, 1).stream().allMatch(row -> row.get(1) != null));
  }

  @Test
  void chainedFiltersIntersectSelections() throws Exception {
    int conjunctionRowCount = checkCondition("a LIKE '%Tram%' AND REGEXP_LIKE(b, 'ab')", 2).size();
    assertTrue(conjunctionRowCount < checkCondition("a LIKE '%Tram%'", 1).size());
    assertTrue(conjunctionRowCount < checkCondition("REGEXP_LIKE(b, 'ab')", 1).size());
  }

  /** This build of Calcite has a shaded Guava, and Dremio's build does not. */
  @ParameterizedTest
  @ValueSource(strings = {"FletchgenFilter", "FletchgenFilterRule", "PatternPredicate"})
  void bytecodeDoesNotReferenceShadedClasses(String className) throws Exception {
    try (var bytecode = FletchgenFilter.class.getResourceAsStream(className + ".class")) {
      assertFalse(new String(bytecode.readAllBytes(), ISO_8859_1).contains("org/apache/flink"));
    }
  }
}
