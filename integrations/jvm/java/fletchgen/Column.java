package fletchgen;

import java.nio.ByteBuffer;

/** Strings that a {@link Filter} reads in place. They must not change during a call. */
public abstract sealed class Column permits ArrowColumn, Strings {
  Column() {}

  /** Returns the row count. */
  public abstract int rows();

  /** Returns the name of the Arrow data type. */
  abstract String getArrowType();

  /** Returns direct buffers in Arrow's order, read to their capacity. Validity may be empty. */
  abstract ByteBuffer[] getBuffers();
}
