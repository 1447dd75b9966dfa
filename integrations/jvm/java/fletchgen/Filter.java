package fletchgen;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.Objects;

/**
 * A query that is compiled for one back end. Any number of threads may use it concurrently.
 *
 * <p>Bad input is an {@link IllegalArgumentException}. A device's failure, or use after {@link
 * #close}, is an {@link IllegalStateException}.
 */
public final class Filter implements AutoCloseable {
  private static final Cleaner CLEANER = Cleaner.create();

  private final long handle;
  private final Cleaner.Cleanable cleanable;

  /**
   * Compiles the pattern and opens the back end.
   *
   * @throws PatternException if the pattern is invalid or has no exact translation
   */
  public Filter(Query query) {
    long openedHandle = query.open();
    handle = openedHandle;
    cleanable = CLEANER.register(this, () -> Native.close(openedHandle));
  }

  /** Returns the matching rows in a new selection. A null row is never selected. */
  public Selection select(Column column, Selection.Format format) {
    Selection selected = Selection.allocate(format, column.rows());
    select(column, null, selected, null);
    return selected;
  }

  /**
   * Writes the rows that match to {@code selected}.
   *
   * @param inputSelection the rows to consider, or null for all; may alias {@code selected}
   * @param undecided receives the rows that are not valid UTF-8; if null, they are an error
   */
  public void select(
      Column column, Selection inputSelection, Selection selected, Selection undecided) {
    Objects.requireNonNull(selected, "selected");
    try {
      Native.select(
          handle,
          column.getArrowType(),
          column.rows(),
          column.getBuffers(),
          inputSelection,
          selected,
          undecided);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** Returns the back end's name, such as {@code cpu}; for {@code auto}, the most used one. */
  public String backend() {
    try {
      return Native.backend(handle);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** Frees the filter once the calls in progress have returned. This method is idempotent. */
  @Override
  public void close() {
    cleanable.clean();
  }
}
