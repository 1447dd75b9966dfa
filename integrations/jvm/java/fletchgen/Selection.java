package fletchgen;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import java.util.stream.IntStream;

/** A set of rows in native memory, which a {@link Filter} reads or overwrites. */
public final class Selection {
  /** The representation of the rows. */
  public enum Format {
    /** One bit per row, least significant bit first. */
    BITMAP(1),
    /** Ascending unsigned row indices, for up to 65,536 rows, as in Dremio. */
    INDICES_16(16),
    /** Ascending row indices. */
    INDICES_32(32);

    private final int bits;

    Format(int bits) {
      this.bits = bits;
    }
  }

  // The native library accesses these fields by name.
  private final ByteBuffer buffer;
  private final int bits;
  private int count;

  /** Wraps {@code count} rows in the remaining bytes of a direct buffer, without a copy. */
  public Selection(Format format, ByteBuffer memory, int count) {
    if (!memory.isDirect() || memory.isReadOnly()) {
      throw new IllegalArgumentException("a selection needs a direct buffer that can be written");
    }
    this.buffer = memory.slice().order(ByteOrder.nativeOrder());
    this.bits = format.bits;
    this.count = (int) Objects.checkIndex(count, buffer.capacity() * 8L / bits + 1);
  }

  /** Returns an empty selection with capacity for {@code rowCount} rows. */
  public static Selection allocate(Format format, int rowCount) {
    int byteCount = Math.toIntExact(((long) rowCount * format.bits + 7) / 8);
    return new Selection(format, ByteBuffer.allocateDirect(byteCount), 0);
  }

  /** Returns the number of selected rows. */
  public int count() {
    return count;
  }

  /** Returns whether a bitmap contains {@code row}. */
  public boolean contains(int row) {
    if (bits != 1) {
      throw new IllegalStateException("contains() requires the BITMAP format");
    }
    return (buffer.get(row >> 3) >> (row & 7) & 1) != 0;
  }

  /** Returns the selected row indices in ascending order. */
  public IntStream rows() {
    return switch (bits) {
      case 1 -> IntStream.iterate(0, row -> row + 1).filter(this::contains).limit(count);
      case 16 -> IntStream.range(0, count).map(index -> buffer.getChar(index * Character.BYTES));
      default -> IntStream.range(0, count).map(index -> buffer.getInt(index * Integer.BYTES));
    };
  }
}
