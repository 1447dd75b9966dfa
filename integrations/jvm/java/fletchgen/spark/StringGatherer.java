package fletchgen.spark;

import fletchgen.Strings;
import java.util.Arrays;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.unsafe.types.UTF8String;

/** Copies the strings of one of Spark's vectors into Arrow's layout. */
final class StringGatherer {
  /** Only garbage collection frees direct memory, so the tasks of a thread share one instance. */
  static final ThreadLocal<StringGatherer> THREAD_INSTANCE =
      ThreadLocal.withInitial(StringGatherer::new);

  private static final int MAX_BYTES = 16 << 20;

  private final Strings strings = new Strings();

  // The pending run of strings, which are contiguous in memory and are copied together.
  private Object runBase;
  private long runStart;
  private int runBytes;

  // For each id in a dictionary, the last row with that id, in this batch or in an earlier one.
  private int[] rowByDictionaryId = {};

  Strings strings() {
    return strings;
  }

  /**
   * Copies rows from {@code first} until {@code end} or {@code MAX_BYTES}, and returns the index
   * of the next row. {@code stringIndices} receives the index in {@link #strings} of each non-null
   * row.
   */
  int gatherRows(ColumnVector column, int first, int end, int[] stringIndices) {
    strings.clear();
    runBytes = 0;
    int endRow =
        column instanceof WritableColumnVector vector && !vector.hasDictionary()
            ? gatherPlain(vector, first, end, stringIndices)
            : gatherAny(column, first, end, stringIndices);
    copyRun();
    return endRow;
  }

  /** The rows of {@code column} are ranges of one buffer, so no object is allocated per row. */
  private int gatherPlain(WritableColumnVector column, int row, int end, int[] stringIndices) {
    UTF8String sample = null;
    long origin = 0;
    for (; row < end && strings.bytes() < MAX_BYTES; row++) {
      if (column.isNullAt(row)) {
        continue;
      }
      if (sample == null) {
        sample = column.getUTF8String(row);
        origin = sample.getBaseOffset() - column.getArrayOffset(row);
      }
      long start = origin + column.getArrayOffset(row);
      stringIndices[row] = addString(sample.getBaseObject(), start, column.getArrayLength(row));
    }
    return row;
  }

  private int gatherAny(ColumnVector column, int first, int end, int[] stringIndices) {
    var ids = column instanceof WritableColumnVector vector ? vector.getDictionaryIds() : null;
    int row = first;
    for (; row < end && strings.bytes() < MAX_BYTES; row++) {
      if (column.isNullAt(row)) {
        continue;
      }
      int duplicateRow = ids == null ? row : findFirstDuplicate(column, ids, first, row);
      if (duplicateRow == row) {
        UTF8String string = column.getUTF8String(row);
        stringIndices[row] =
            addString(string.getBaseObject(), string.getBaseOffset(), string.numBytes());
      } else {
        stringIndices[row] = stringIndices[duplicateRow];
      }
    }
    return row;
  }

  /** Returns the first row from {@code first} that has the same dictionary id as {@code row}. */
  private int findFirstDuplicate(
      ColumnVector column, WritableColumnVector ids, int first, int row) {
    int id = ids.getDictId(row);
    if (id >= rowByDictionaryId.length) {
      rowByDictionaryId = Arrays.copyOf(rowByDictionaryId, 2 * id + 1);
    }
    int cachedRow = rowByDictionaryId[id];
    if (cachedRow < first
        || cachedRow >= row
        || ids.getDictId(cachedRow) != id
        || column.isNullAt(cachedRow)) {
      rowByDictionaryId[id] = row;
    }
    return rowByDictionaryId[id];
  }

  private int addString(Object base, long start, int byteCount) {
    if (base != runBase || start != runStart + runBytes) {
      copyRun();
      runBase = base;
      runStart = start;
    }
    runBytes += byteCount;
    return strings.addLength(byteCount);
  }

  private void copyRun() {
    if (runBytes > 0) {
      strings.addBytes(UTF8String.fromAddress(runBase, runStart, runBytes).getByteBuffer());
    }
    runBase = null;
    runStart = runBytes = 0;
  }
}
