package fletchgen.tests.binding;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import fletchgen.ArrowColumn;
import fletchgen.Filter;
import fletchgen.PatternException;
import fletchgen.Query;
import fletchgen.Selection;
import fletchgen.Selection.Format;
import fletchgen.Strings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VarCharVector;
import org.junit.jupiter.api.Test;

/** These tests measure the process's resident memory, so the Makefile sets a fixed heap size. */
class LifetimeTest {
  private static final int ROW_COUNT = 10_000;

  private final Strings strings = new Strings();

  LifetimeTest() {
    IntStream.range(0, ROW_COUNT).forEach(row -> strings.add(UTF_8.encode("row " + row)));
  }

  @Test
  void useAfterCloseThrows() {
    try (Filter secondFilter = new Filter(Query.of("row"))) {
      Filter filter = new Filter(Query.of("row"));
      filter.close();
      filter.close();
      assertThrows(IllegalStateException.class, () -> filter.select(strings, Format.BITMAP));
      assertThrows(IllegalStateException.class, filter::backend);
      assertEquals(ROW_COUNT, secondFilter.select(strings, Format.BITMAP).count());
    }
  }

  @Test
  void selectConcurrentWithCloseIsCorrectOrThrows() throws Exception {
    for (int iteration = 0; iteration < 300; iteration++) {
      Filter filter = new Filter(Query.of("w \\d+$"));
      var started = new CountDownLatch(1);
      Runnable selectUntilClosed =
          () -> {
            while (true) {
              started.countDown();
              assertEquals(ROW_COUNT, filter.select(strings, Format.BITMAP).count());
            }
          };
      var caller =
          CompletableFuture.supplyAsync(
              () -> assertThrows(IllegalStateException.class, selectUntilClosed::run));
      started.await();
      filter.close();
      assertEquals("the filter is closed", caller.get().getMessage());
    }
  }

  @Test
  void repeatedOpenAndCloseDoesNotLeakMemory() throws IOException {
    Selection selected = Selection.allocate(Format.INDICES_32, ROW_COUNT);
    long[] growthKib = new long[8];
    for (int sampleIndex = 0; sampleIndex < growthKib.length; sampleIndex++) {
      long initialKib = readStatusKib("VmRSS");
      for (int iteration = 0; iteration < 1000; iteration++) {
        try (Filter filter = new Filter(Query.of("w " + iteration + "$"))) {
          filter.select(strings, null, selected, null);
          assertEquals(1, selected.count());
        }
        assertThrows(PatternException.class, () -> new Filter(Query.of("a".repeat(1000) + "(")));
      }
      growthKib[sampleIndex] = readStatusKib("VmRSS") - initialKib;
    }
    // The JIT compiler allocates memory during some samples. A leak would increase every sample.
    assertTrue(Arrays.stream(growthKib).min().orElseThrow() < 64, Arrays.toString(growthKib));
  }

  @Test
  void valuesAreNotCopied() throws IOException {
    try (var allocator = new RootAllocator();
        var vector = new VarCharVector("", allocator);
        Filter filter = new Filter(Query.of("b"))) {
      byte[] row = ("a".repeat((1 << 20) - 1) + "b").getBytes(UTF_8);
      vector.allocateNew(256L * row.length, 256);
      IntStream.range(0, 256).forEach(index -> vector.set(index, row));
      vector.setValueCount(256);
      long initialPeakKib = readStatusKib("VmHWM");
      assertEquals(256, filter.select(new ArrowColumn(vector), Format.BITMAP).count());
      assertTrue(readStatusKib("VmHWM") - initialPeakKib < 32 << 10);
    }
  }

  private static long readStatusKib(String field) throws IOException {
    var lines = Files.readAllLines(Path.of("/proc/self/status")).stream();
    String fieldLine = lines.filter(line -> line.startsWith(field)).findFirst().orElseThrow();
    return Long.parseLong(fieldLine.replaceAll("\\D", ""));
  }
}
