package fletchgen.tests;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import org.apache.arrow.vector.VariableWidthFieldVector;

/** Fills Arrow vectors with test data. */
public final class Vectors {
  private Vectors() {}

  /** A null row gets bytes that most patterns match, which detects code that ignores validity. */
  public static <V extends VariableWidthFieldVector> V fillVector(V vector, List<String> rows) {
    vector.allocateNew(256L * rows.size(), rows.size());
    for (int row = 0; row < rows.size(); row++) {
      String text = rows.get(row) == null ? "ab Rickshaw 42 Tram" : rows.get(row);
      vector.setSafe(row, text.getBytes(UTF_8));
      if (rows.get(row) == null) {
        vector.setNull(row);
      }
    }
    vector.setValueCount(rows.size());
    return vector;
  }
}
