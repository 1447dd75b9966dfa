package fletchgen.tests;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;

/** Generates seeded random rows from tokens on which regex engines often differ. */
public final class Samples {
  /** The only pattern that has a kernel in the kernel library. */
  public static final String KERNEL_PATTERN = "(?s)Rickshaw.*Tram";

  public static final String LIBRARY_DIRECTORY = System.getProperty("test.library");

  private static final String[] TOKENS =
      ("a|b|ab|A|B|k|K|i|I|s|7|42| |\n|\r|\r\n|%|_|\\|!|'|.|\0|é|É|ß|ſ|İ|ı|\u212a"
              + "|Σ|σ|😀|\u2028|Rickshaw|Tram|Rickshaw|Tram|timeout after 30 ms")
          .split("\\|");

  /** Invalid UTF-8: stray bytes, truncated sequences, an overlong encoding and a surrogate. */
  private static final String[] INVALID_SEQUENCES = {"ff", "80", "c3", "e282", "c0af", "eda080"};

  private Samples() {}

  /** Returns {@code rowCount} rows, of which about 10% are null and many are empty or ASCII. */
  public static List<String> generateStrings(int rowCount) {
    var random = new Random(rowCount);
    var rows = new ArrayList<String>();
    while (rows.size() < rowCount) {
      String row =
          random
              .ints(random.nextInt(7), 0, TOKENS.length)
              .mapToObj(index -> TOKENS[index])
              .collect(Collectors.joining());
      rows.add(random.nextInt(10) == 0 ? null : row);
    }
    return rows;
  }

  /** Returns the rows of {@link #generateStrings} as bytes, with invalid UTF-8 in about 5%. */
  public static List<byte[]> generateBytes(int rowCount) {
    var random = new Random(rowCount);
    return generateStrings(rowCount).stream()
        .map(row -> row == null ? null : encodeWithErrors(row, random))
        .toList();
  }

  private static byte[] encodeWithErrors(String row, Random random) {
    byte[] bytes = row.getBytes(UTF_8);
    if (random.nextInt(20) > 0) {
      return bytes;
    }
    String hex = INVALID_SEQUENCES[random.nextInt(INVALID_SEQUENCES.length)];
    byte[] invalid = HexFormat.of().parseHex(hex);
    int offset = random.nextInt(bytes.length + 1);
    byte[] corrupt = Arrays.copyOf(bytes, bytes.length + invalid.length);
    System.arraycopy(invalid, 0, corrupt, offset, invalid.length);
    System.arraycopy(bytes, offset, corrupt, offset + invalid.length, bytes.length - offset);
    return corrupt;
  }
}
