package fletchgen;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Patterns, of which any must match, and their settings, which docs/jvm.md lists. */
public record Query(List<String> patterns, Map<String, String> settings) implements Serializable {
  private static final String UNPAIRED_SURROGATE = "UTF-8 cannot encode an unpaired surrogate";

  public Query {
    if (patterns.isEmpty()) {
      throw new IllegalArgumentException("a query needs at least one pattern");
    }
    patterns = List.copyOf(patterns);
    settings = Map.copyOf(settings);
  }

  /** Returns a search for regexes in the syntax of {@code java.util.regex}. */
  public static Query of(String... patterns) {
    return new Query(List.of(patterns), Map.of("dialect", "java"));
  }

  /** Returns a single-threaded query that must agree with the regex engine of this JVM. */
  public static Query forEngine(String syntax, String... patterns) {
    String version = String.valueOf(Runtime.version().feature());
    return of(patterns).with("syntax", syntax).with("java-version", version).with("threads", "1");
  }

  /** Returns a copy with the setting {@code name} set to {@code value}. */
  public Query with(String name, String value) {
    var newSettings = new HashMap<>(settings);
    newSettings.put(name, value);
    return new Query(patterns, newSettings);
  }

  /** Returns a copy with the back end, kernel and library that {@code configuration} sets. */
  public Query withDeviceSettings(UnaryOperator<String> configuration) {
    Query query = this;
    for (String name : new String[] {"backend", "kernel", "library"}) {
      String value = configuration.apply(name);
      query = value == null || value.isEmpty() ? query : query.with(name, value);
    }
    return query;
  }

  /** Returns the reason why an engine must evaluate this query itself. Opens no device. */
  public Optional<String> whyDeclined() {
    String reason =
        isUnicode() ? Native.whyDeclined(patterns.get(0), toNativeSettings()) : UNPAIRED_SURROGATE;
    return Optional.ofNullable(reason);
  }

  @Override
  public String toString() {
    return patterns + " " + new TreeMap<>(settings);
  }

  long open() {
    if (!isUnicode()) {
      throw new UnsupportedPatternException(UNPAIRED_SURROGATE);
    }
    return Native.open(patterns.get(0), toNativeSettings());
  }

  private boolean isUnicode() {
    var texts = Stream.concat(patterns.stream(), settings.values().stream());
    return texts.allMatch(UTF_8.newEncoder()::canEncode);
  }

  /** Returns the settings and all but the first pattern as alternating names and values. */
  private String[] toNativeSettings() {
    var pairs = new ArrayList<String>();
    patterns.stream().skip(1).forEach(pattern -> pairs.addAll(List.of("or", pattern)));
    settings.forEach((name, value) -> pairs.addAll(List.of(name, value)));
    return pairs.toArray(String[]::new);
  }
}
