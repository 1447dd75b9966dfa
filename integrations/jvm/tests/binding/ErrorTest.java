package fletchgen.tests.binding;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;
import static org.junit.jupiter.api.Assertions.assertTrue;

import fletchgen.ArrowColumn;
import fletchgen.Filter;
import fletchgen.PatternException;
import fletchgen.Query;
import fletchgen.Selection;
import fletchgen.Selection.Format;
import fletchgen.Strings;
import fletchgen.UnsupportedPatternException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Optional;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.IntVector;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class ErrorTest {
  private final Filter filter = new Filter(Query.of("a"));

  private static void assertError(
      Class<? extends Throwable> type, String expectedText, Executable call) {
    String message = assertThrowsExactly(type, call).getMessage();
    assertTrue(message.contains(expectedText), message);
  }

  private static void assertInvalidArgument(String expectedText, Executable call) {
    assertError(IllegalArgumentException.class, expectedText, call);
  }

  private static Strings repeatRow(int rowCount, String row) {
    var strings = new Strings();
    IntStream.range(0, rowCount).forEach(index -> strings.add(ISO_8859_1.encode(row)));
    return strings;
  }

  @Test
  void patternErrorContainsCause() {
    assertError(PatternException.class, "a(", () -> new Filter(Query.of("a(")));
    assertError(UnsupportedPatternException.class, "possessive", () -> new Filter(Query.of("a++")));
    assertError(
        UnsupportedPatternException.class, "surrogate", () -> new Filter(Query.of("\ud83d")));
  }

  @Test
  void regexIsDeclinedForOtherJavaVersion() {
    Query regex = Query.forEngine("regex", "a").with("java-version", "21");
    assertTrue(regex.whyDeclined().orElseThrow().contains("Java 21"));
    assertEquals(Optional.empty(), regex.with("syntax", "spark-like").whyDeclined());
  }

  @Test
  void settingErrorListsValidValues() {
    assertInvalidArgument(
        "backend, kernel", () -> new Filter(Query.of("a").with("back-end", "cpu")));
    assertInvalidArgument("auto, cpu", () -> Query.of("a").with("backend", "abacus").whyDeclined());
    assertInvalidArgument("one character", () -> new Filter(Query.of("a").with("escape", "ab")));
    assertInvalidArgument("needs a kernel", () -> new Filter(Query.of("a").with("backend", "xrt")));
  }

  @Test
  void invalidColumnIsRejected() {
    try (var allocator = new RootAllocator();
        var numbers = new IntVector("", allocator)) {
      assertInvalidArgument("Int(32", () -> filter.select(new ArrowColumn(numbers), Format.BITMAP));
    }
    assertInvalidArgument(
        "row 0 is not valid UTF-8", () -> filter.select(repeatRow(1, "\u00ff"), Format.BITMAP));
    Strings truncated = repeatRow(1, "a");
    truncated.addLength(100);
    assertInvalidArgument("101", () -> filter.select(truncated, Format.BITMAP));
  }

  @Test
  void invalidSelectionIsRejected() {
    Selection twoRows = Selection.allocate(Format.INDICES_32, 2);
    assertInvalidArgument(
        "8 bytes provided, 12 bytes required",
        () -> filter.select(repeatRow(3, "a"), null, twoRows, null));
    assertInvalidArgument(
        "65537 rows", () -> filter.select(repeatRow(65537, "b"), Format.INDICES_16));
    assertInvalidArgument("direct", () -> new Selection(Format.BITMAP, ByteBuffer.allocate(1), 0));
    for (int secondIndex : new int[] {0, 1, 3, -1}) {
      var memory = ByteBuffer.allocateDirect(8).order(ByteOrder.nativeOrder());
      var input = new Selection(Format.INDICES_32, memory.putInt(1).putInt(secondIndex).flip(), 2);
      assertInvalidArgument(
          "strictly ascending and below 3",
          () -> filter.select(repeatRow(3, "a"), input, twoRows, null));
    }
  }

  @Test
  void deeplyNestedPatternDoesNotOverflowSmallStack() throws Exception {
    var task =
        new FutureTask<>(
            () -> {
              String pattern = "(b|a".repeat(240) + ")*".repeat(240) + "c";
              try (var nestedFilter = new Filter(Query.of(pattern))) {
                return nestedFilter.select(repeatRow(100, "aabc"), Format.BITMAP).count();
              }
            });
    new Thread(null, task, "256 KiB stack", 256 << 10).start();
    assertEquals(100, task.get());
  }
}
