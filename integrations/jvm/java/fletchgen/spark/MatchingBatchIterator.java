package fletchgen.spark;

import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.execution.vectorized.ConstantColumnVector;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** Appends a struct of match results to each batch of a partition. */
final class MatchingBatchIterator implements Iterator<ColumnarBatch> {
  private final MatchTask task;
  private final scala.collection.Iterator<ColumnarBatch> batches;
  private final List<MatchVector> results;
  private final EngineSelector selector = new EngineSelector();
  private boolean isBatchInUse;
  private boolean usesSpark;
  private long startNanos;

  MatchingBatchIterator(MatchTask task, scala.collection.Iterator<ColumnarBatch> batches) {
    this.task = task;
    this.batches = batches;
    this.results =
        task.queries().stream().map(query -> new MatchVector(query, task.metrics())).toList();
  }

  /** Spark calls this when it has consumed a batch, so reading the next batch is not timed. */
  @Override
  public boolean hasNext() {
    if (isBatchInUse && usesSpark) {
      selector.recordSparkTime(System.nanoTime() - startNanos);
    } else if (isBatchInUse) {
      selector.recordNativeTime(System.nanoTime() - startNanos);
    }
    isBatchInUse = false;
    return batches.hasNext();
  }

  @Override
  public ColumnarBatch next() {
    ColumnarBatch batch = batches.next();
    long budgetNanos =
        results.stream().allMatch(MatchVector::maySparkBeFaster)
            ? selector.getTimeBudgetNanos()
            : 0;
    usesSpark = budgetNanos > 0;
    isBatchInUse = true;
    startNanos = System.nanoTime();

    var children = new ColumnVector[2 * results.size()];
    for (int index = 0; index < results.size(); index++) {
      ColumnVector column = batch.column(task.ordinals()[index]);
      results.get(index).startBatch(column, batch.numRows(), startNanos + budgetNanos);
      children[2 * index] = results.get(index);
      children[2 * index + 1] = column;
    }
    var columns = new ColumnVector[batch.numCols() + 1];
    for (int columnIndex = 0; columnIndex < batch.numCols(); columnIndex++) {
      columns[columnIndex] = batch.column(columnIndex);
    }
    columns[batch.numCols()] =
        new ConstantColumnVector(batch.numRows(), task.type()) {
          @Override
          public ColumnVector getChild(int fieldIndex) {
            return children[fieldIndex];
          }
        };
    return new ColumnarBatch(columns, batch.numRows());
  }
}
