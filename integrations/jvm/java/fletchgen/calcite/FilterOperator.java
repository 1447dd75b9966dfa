package fletchgen.calcite;

import fletchgen.ArrowColumn;
import fletchgen.Filter;
import fletchgen.Query;
import fletchgen.Selection;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Filters Arrow batches as Dremio's operators do: it moves no data, and fills a selection. */
public final class FilterOperator implements AutoCloseable {
  private final int columnIndex;
  private final Filter filter;

  public FilterOperator(int columnIndex, Query query) {
    this.columnIndex = columnIndex;
    this.filter = new Filter(query);
  }

  /**
   * Writes the matching rows to {@code outgoing}, and returns their count.
   *
   * @param incoming the rows that earlier operators selected, or null for all
   */
  public int filter(VectorSchemaRoot batch, Selection incoming, Selection outgoing) {
    filter.select(new ArrowColumn(batch.getVector(columnIndex)), incoming, outgoing, null);
    return outgoing.count();
  }

  @Override
  public void close() {
    filter.close();
  }
}
