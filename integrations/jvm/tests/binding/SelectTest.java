package fletchgen.tests.binding;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import fletchgen.ArrowColumn;
import fletchgen.Column;
import fletchgen.Filter;
import fletchgen.Query;
import fletchgen.Selection;
import fletchgen.Selection.Format;
import fletchgen.Strings;
import fletchgen.tests.Samples;
import fletchgen.tests.Vectors;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.LargeVarCharVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.ViewVarBinaryVector;
import org.apache.arrow.vector.ViewVarCharVector;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Compares the binding's results with those of java.util.regex. */
class SelectTest {
  private static final List<String> ROWS = Samples.generateStrings(3001);

  private final BufferAllocator allocator = new RootAllocator();
  private final VarCharVector vector = Vectors.fillVector(new VarCharVector("", allocator), ROWS);
  private final Column column = new ArrowColumn(vector);

  @AfterEach
  void closeVectorAndAllocator() {
    vector.close();
    allocator.close();
  }

  private static int[] findRows(Predicate<String> predicate) {
    var nonNullRows = IntStream.range(0, ROWS.size()).filter(row -> ROWS.get(row) != null);
    int[] rows = nonNullRows.filter(row -> predicate.test(ROWS.get(row))).toArray();
    assertTrue(rows.length > 0);
    return rows;
  }

  private static Predicate<String> compileRegex(String pattern) {
    return Pattern.compile(pattern).asPredicate();
  }

  private static int[] selectRows(Query query, Column column, Format format) {
    try (Filter filter = new Filter(query)) {
      return filter.select(column, format).rows().toArray();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"ab", "", "^$", "a$", "(?i)k\\b", "\\d+|😀.", "\0", "^[^a]{2,3}$"})
  void everyLayoutAndFormatMatchesJavaRegex(String pattern) {
    try (var large = Vectors.fillVector(new LargeVarCharVector("", allocator), ROWS);
        var views = Vectors.fillVector(new ViewVarCharVector("", allocator), ROWS)) {
      for (Column layout : List.of(column, new ArrowColumn(large), new ArrowColumn(views))) {
        for (Format format : Format.values()) {
          assertArrayEquals(
              findRows(compileRegex(pattern)), selectRows(Query.of(pattern), layout, format));
        }
      }
    }
  }

  @Test
  void settingsChangeMatchSemantics() {
    Query inverted = Query.of("ab").with("invert", "true");
    assertArrayEquals(
        findRows(compileRegex("ab").negate()), selectRows(inverted, column, Format.BITMAP));
    Query fullMatch = Query.of("ab?").with("mode", "full").with("ignore-case", "true");
    assertArrayEquals(
        findRows(row -> row.matches("(?i)ab?")), selectRows(fullMatch, column, Format.BITMAP));
    Query like = Query.of("%\\").with("syntax", "like").with("escape", "");
    assertArrayEquals(findRows(row -> row.endsWith("\\")), selectRows(like, column, Format.BITMAP));
    Query ilike = Query.of("é%").with("syntax", "ilike");
    assertArrayEquals(findRows(compileRegex("^[éÉ]")), selectRows(ilike, column, Format.BITMAP));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 8, 17, 63})
  void misalignedBuffersAreAccepted(int offset) {
    List<ArrowBuf> shifted =
        vector.getFieldBuffers().stream().map(buffer -> copyToOffset(buffer, offset)).toList();
    try (var misaligned = new VarCharVector("", allocator);
        Filter filter = new Filter(Query.of("ab"))) {
      misaligned.loadFieldBuffers(new ArrowFieldNode(ROWS.size(), vector.getNullCount()), shifted);
      assertEquals(shifted.get(2).memoryAddress(), misaligned.getDataBufferAddress());
      var memory = ByteBuffer.allocateDirect(offset + 4 * ROWS.size()).position(offset);
      var selected = new Selection(Format.INDICES_32, memory, 0);
      filter.select(new ArrowColumn(misaligned), null, selected, null);
      assertArrayEquals(findRows(compileRegex("ab")), selected.rows().toArray());
    } finally {
      shifted.forEach(ArrowBuf::close);
    }
  }

  private ArrowBuf copyToOffset(ArrowBuf buffer, int offset) {
    long size = buffer.writerIndex();
    ArrowBuf shifted = allocator.buffer(size + offset).slice(offset, size);
    shifted.setBytes(0, buffer, 0, size);
    return shifted;
  }

  @ParameterizedTest
  @EnumSource
  void inputSelectionRestrictsSelectedRows(Format inputFormat) {
    try (Filter first = new Filter(Query.of("a"));
        Filter second = new Filter(Query.of("b"))) {
      int[] expected = findRows(compileRegex("a").and(compileRegex("b")));
      Selection input = first.select(column, inputFormat);
      for (Format format : Format.values()) {
        Selection selected = Selection.allocate(format, ROWS.size());
        second.select(column, input, selected, null);
        assertArrayEquals(expected, selected.rows().toArray());
      }
      second.select(column, input, input, null);
      assertArrayEquals(expected, input.rows().toArray());
      second.select(column, Selection.allocate(inputFormat, ROWS.size()), input, null);
      assertEquals(0, input.count());
    }
  }

  @Test
  void sixteenBitIndicesAreUnsigned() {
    var strings = new Strings();
    IntStream.range(0, 1 << 16).forEach(row -> strings.add(ISO_8859_1.encode("row " + row)));
    assertArrayEquals(new int[] {65535}, selectRows(Query.of("65535"), strings, Format.INDICES_16));
  }

  @Test
  void emptyColumnSelectsNoRows() {
    vector.clear();
    assertEquals(0, selectRows(Query.of(""), column, Format.BITMAP).length);
    assertEquals(0, selectRows(Query.of(""), new Strings(), Format.INDICES_16).length);
  }

  @ParameterizedTest
  @ValueSource(strings = {"a,a\u00c3,\u00a9a,b", "a,a\u00ff,a row that is long\u00c0\u00af,b"})
  void invalidRowsAreUndecidedEvenIfTheirConcatenationIsValid(String rows) {
    var strings = new Strings();
    try (var views = new ViewVarBinaryVector("", allocator);
        Filter filter = new Filter(Query.of("a"))) {
      for (String row : rows.split(",")) {
        views.setSafe(strings.rows(), row.getBytes(ISO_8859_1));
        strings.add(ISO_8859_1.encode(row));
      }
      views.setValueCount(strings.rows());
      for (Column layout : List.of(strings, new ArrowColumn(views))) {
        Selection selected = Selection.allocate(Format.INDICES_32, 4);
        Selection undecided = Selection.allocate(Format.INDICES_32, 4);
        filter.select(layout, null, selected, undecided);
        assertArrayEquals(new int[] {0}, selected.rows().toArray());
        assertArrayEquals(new int[] {1, 2}, undecided.rows().toArray());
      }
    }
  }

  @Test
  void simulatedFpgaMatchesJavaRegex() {
    Query query = Query.of(Samples.KERNEL_PATTERN).with("backend", "sim");
    try (Filter filter = new Filter(query.with("library", Samples.LIBRARY_DIRECTORY))) {
      int[] selected = filter.select(column, Format.INDICES_16).rows().toArray();
      assertArrayEquals(findRows(compileRegex(Samples.KERNEL_PATTERN)), selected);
      assertEquals("sim", filter.backend());
    }
  }
}
