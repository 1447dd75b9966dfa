package fletchgen;

import java.nio.ByteBuffer;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.FieldVector;

/** An Arrow vector of strings, whose current content is read on each call. */
public final class ArrowColumn extends Column {
  private final FieldVector vector;

  public ArrowColumn(FieldVector vector) {
    this.vector = vector;
  }

  @Override
  public int rows() {
    return vector.getValueCount();
  }

  @Override
  String getArrowType() {
    return vector.getField().getType().toString();
  }

  @Override
  ByteBuffer[] getBuffers() {
    return vector.getFieldBuffers().stream()
        .map(ArrowColumn::wrapBuffer)
        .toArray(ByteBuffer[]::new);
  }

  private static ByteBuffer wrapBuffer(ArrowBuf buffer) {
    if (buffer.writerIndex() > Integer.MAX_VALUE) {
      throw new IllegalArgumentException("a vector's buffer must be under 2 GiB; split the vector");
    }
    return buffer.nioBuffer(0, (int) buffer.writerIndex()).slice();
  }
}
