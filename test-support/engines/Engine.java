import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/** Reference engine for java.util.regex. The protocol is described in ../src/engine.rs. */
public final class Engine {
  public static void main(String[] arguments) throws IOException {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    List<String> rows = List.of();
    for (String line; (line = input.readLine()) != null; ) {
      String[] fields = line.split(" ", -1);
      List<String> data = Arrays.stream(fields).skip(2).map(Engine::decodeHex).toList();
      if (fields[0].equals("rows")) {
        rows = data;
      } else {
        boolean ignoreCase = Boolean.parseBoolean(fields[1]);
        System.out.println(matchRows(data.get(0), fields[0], ignoreCase, rows));
      }
    }
  }

  private static String decodeHex(String hex) {
    return new String(HexFormat.of().parseHex(hex), UTF_8);
  }

  private static String matchRows(
      String regex, String mode, boolean ignoreCase, List<String> rows) {
    Matcher matcher;
    try {
      matcher = Pattern.compile(regex, ignoreCase ? Pattern.CASE_INSENSITIVE : 0).matcher("");
    } catch (PatternSyntaxException error) {
      return "invalid";
    }
    StringBuilder digits = new StringBuilder();
    for (String row : rows) {
      matcher.reset(row);
      boolean isMatch =
          switch (mode) {
            case "search" -> matcher.find();
            case "prefix" -> matcher.lookingAt();
            default -> matcher.matches();
          };
      digits.append(isMatch ? '1' : '0');
    }
    return digits.toString();
  }
}
