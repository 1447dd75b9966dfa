package fletchgen.spark;

import fletchgen.Filter;
import fletchgen.Query;
import fletchgen.Selection;
import fletchgen.Strings;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.execution.vectorized.ConstantColumnVector;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.util.TaskCompletionListener;

/**
 * One pattern's results for a batch, null where Spark must evaluate the row. The batch is matched
 * on the first request. The base class only provides the getters of other types.
 */
final class MatchVector extends ConstantColumnVector {
  /** Spark's regexes can be faster only if fewer than 1 in this many rows reach the pattern. */
  private static final int MIN_ROWS_PER_REQUEST = 3;

  private static final int ROWS_PER_CLOCK_READ = 32;

  private final Filter filter;
  private final boolean isPlainSearch;
  private final Metrics metrics;
  private ColumnVector column;
  private int rowCount;
  private int requestCount;
  private boolean usesSpark;
  private long deadlineNanos;

  // The result of row `r` in `firstRow..endRow` is index `stringIndices[r]` in the two bitmaps.
  private int firstRow;
  private int endRow;
  private int[] stringIndices = {};
  private Selection selected;
  private Selection undecided;

  /** Opens the filter, and closes it when the task ends. */
  MatchVector(Query query, Metrics metrics) {
    super(0, DataTypes.BooleanType);
    this.filter = new Filter(query);
    this.isPlainSearch =
        query.settings().get("syntax").equals("spark-like")
            && query.patterns().stream().allMatch(pattern -> pattern.matches("%[^%_]*%"));
    this.metrics = metrics;
    TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> filter.close());
  }

  /** Estimates from the previous batch. A requested device is always used, even if slower. */
  boolean maySparkBeFaster() {
    return (isPlainSearch || requestCount < rowCount / MIN_ROWS_PER_REQUEST) && !isOnDevice();
  }

  private boolean isOnDevice() {
    return !filter.backend().equals("cpu");
  }

  /** Spark evaluates the rows until {@link System#nanoTime} reaches {@code newDeadlineNanos}. */
  void startBatch(ColumnVector newColumn, int newRowCount, long newDeadlineNanos) {
    column = newColumn;
    rowCount = newRowCount;
    deadlineNanos = newDeadlineNanos;
    usesSpark = true;
    requestCount = firstRow = endRow = 0;
    if (stringIndices.length < rowCount) {
      stringIndices = new int[rowCount];
      selected = Selection.allocate(Selection.Format.BITMAP, rowCount);
      undecided = Selection.allocate(Selection.Format.BITMAP, rowCount);
    }
  }

  /** Spark calls this before each {@link #getBoolean}. */
  @Override
  public boolean isNullAt(int row) {
    if (requestCount++ % ROWS_PER_CLOCK_READ == 0 && usesSpark) {
      usesSpark = System.nanoTime() - deadlineNanos < 0;
    }
    if (usesSpark || column.isNullAt(row)) {
      return true;
    }
    if (row < firstRow || row >= endRow) {
      matchRowsFrom(row);
    }
    return undecided.contains(stringIndices[row]);
  }

  @Override
  public boolean getBoolean(int row) {
    return selected.contains(stringIndices[row]);
  }

  private void matchRowsFrom(int row) {
    long startNanos = System.nanoTime();
    StringGatherer gatherer = StringGatherer.THREAD_INSTANCE.get();
    firstRow = row;
    endRow = gatherer.gatherRows(column, row, rowCount, stringIndices);
    Strings strings = gatherer.strings();
    filter.select(strings, null, selected, undecided);
    metrics.tested().add(strings.rows());
    metrics.onDevice().add(isOnDevice() ? strings.rows() : 0);
    metrics.undecided().add(undecided.count());
    metrics.time().add(System.nanoTime() - startNanos);
  }
}
