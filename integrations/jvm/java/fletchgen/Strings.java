package fletchgen;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Objects;

/** A growable, reusable column for strings that are not in Arrow's layout. */
public final class Strings extends Column {
  private static final ByteBuffer NO_NULLS = ByteBuffer.allocateDirect(0);

  // Offsets are written one at a time, which is faster in an array than in a direct buffer.
  private int[] offsets = new int[1 << 13];
  private int rowCount;
  private ByteBuffer values = allocateBuffer(1 << 16);
  private ByteBuffer directOffsets = allocateBuffer(0);
  private int directRowCount = -1;

  /** Adds a row, with the remaining bytes of {@code row}. */
  public void add(ByteBuffer row) {
    addLength(row.remaining());
    addBytes(row);
  }

  /**
   * Adds a row whose bytes follow in {@link #addBytes}, so that one copy can serve many rows.
   *
   * @return the row's index
   */
  public int addLength(int length) {
    if (rowCount + 1 == offsets.length) {
      offsets = Arrays.copyOf(offsets, 2 * offsets.length);
    }
    offsets[rowCount + 1] = Math.addExact(offsets[rowCount], length);
    return rowCount++;
  }

  /** Appends the remaining bytes of {@code bytes} to the values. */
  public void addBytes(ByteBuffer bytes) {
    values = ensureCapacity(values, bytes.remaining()).put(bytes);
  }

  /** Returns a copy of one row. */
  public byte[] get(int row) {
    byte[] copy = new byte[offsets[Objects.checkIndex(row, rowCount) + 1] - offsets[row]];
    values.get(offsets[row], copy);
    return copy;
  }

  /** Removes every row, and retains the capacity. */
  public void clear() {
    rowCount = 0;
    directRowCount = -1;
    values.clear();
  }

  /** Returns the total length of the rows in bytes. */
  public int bytes() {
    return offsets[rowCount];
  }

  @Override
  public int rows() {
    return rowCount;
  }

  @Override
  String getArrowType() {
    return "Binary";
  }

  @Override
  synchronized ByteBuffer[] getBuffers() {
    int offsetBytes = Math.multiplyExact(rowCount + 1, Integer.BYTES);
    if (directRowCount != rowCount) {
      directOffsets = ensureCapacity(directOffsets.clear(), offsetBytes);
      directOffsets.asIntBuffer().put(offsets, 0, rowCount + 1);
      directRowCount = rowCount;
    }
    ByteBuffer filled = values.slice(0, values.position());
    return new ByteBuffer[] {NO_NULLS, directOffsets.slice(0, offsetBytes), filled};
  }

  private static ByteBuffer ensureCapacity(ByteBuffer buffer, int additionalBytes) {
    if (buffer.remaining() >= additionalBytes) {
      return buffer;
    }
    int requiredBytes = Math.addExact(buffer.position(), additionalBytes);
    int capacity = (int) Math.min(requiredBytes * 3L / 2, Integer.MAX_VALUE);
    return allocateBuffer(capacity).put(buffer.flip());
  }

  private static ByteBuffer allocateBuffer(int byteCount) {
    return ByteBuffer.allocateDirect(byteCount).order(ByteOrder.nativeOrder());
  }
}
