package fletchgen.spark;

import static scala.jdk.javaapi.CollectionConverters.asJava;

import fletchgen.Query;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryExpression;
import org.apache.spark.sql.catalyst.expressions.Contains;
import org.apache.spark.sql.catalyst.expressions.EndsWith;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Like;
import org.apache.spark.sql.catalyst.expressions.LikeAny;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Lower;
import org.apache.spark.sql.catalyst.expressions.MultiLikeBase;
import org.apache.spark.sql.catalyst.expressions.NotLikeAll;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.RLike;
import org.apache.spark.sql.catalyst.expressions.StartsWith;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * A predicate that matches one string against some patterns. At this stage the optimizer has
 * rewritten ILIKE to LIKE on {@code lower}, and a simple LIKE to a substring search.
 *
 * @param patterns contains null for each pattern that is not a constant of valid UTF-8
 */
record PatternPredicate(Expression input, Kind kind, char escape, List<String> patterns) {
  enum Kind {
    ANY_REGEX,
    ANY_LIKE,
    NO_LIKE,
    EVERY_LIKE
  }

  /** Returns the predicate for {@code expression}, or null if it is not a pattern match. */
  static PatternPredicate fromExpression(Expression expression) {
    if (expression instanceof Or or) {
      PatternPredicate right = fromExpression(or.right());
      return right == null ? null : right.mergeWith(fromExpression(or.left()));
    }
    if (expression instanceof MultiLikeBase multiLike) {
      Kind allKind = multiLike instanceof NotLikeAll ? Kind.NO_LIKE : Kind.EVERY_LIKE;
      var patterns = asJava(multiLike.patterns()).stream().map(PatternPredicate::toText).toList();
      return new PatternPredicate(
          multiLike.child(),
          multiLike instanceof LikeAny ? Kind.ANY_LIKE : allKind,
          '\\',
          patterns);
    }
    return expression instanceof BinaryExpression binary ? fromBinaryExpression(binary) : null;
  }

  private static PatternPredicate fromBinaryExpression(BinaryExpression binary) {
    String text = binary.right() instanceof Literal literal ? toText(literal.value()) : null;
    if (binary instanceof RLike || binary instanceof Like) {
      Kind kind = binary instanceof Like ? Kind.ANY_LIKE : Kind.ANY_REGEX;
      char escape = binary instanceof Like like ? like.escapeChar() : '\\';
      return new PatternPredicate(binary.left(), kind, escape, Collections.singletonList(text));
    }
    String prefix = binary instanceof Contains || binary instanceof EndsWith ? "%" : "";
    String suffix = binary instanceof Contains || binary instanceof StartsWith ? "%" : "";
    // Spark is equally fast at comparisons, unless it must first lowercase the entire row.
    boolean isComparison =
        binary instanceof StartsWith || binary instanceof EndsWith || binary instanceof EqualTo;
    if (!(binary instanceof Contains || isComparison && binary.left() instanceof Lower)) {
      return null;
    }
    String like = text == null ? null : prefix + text.replaceAll("[\\\\%_]", "\\\\$0") + suffix;
    return new PatternPredicate(
        binary.left(), Kind.ANY_LIKE, '\\', Collections.singletonList(like));
  }

  private static String toText(Object value) {
    return value instanceof UTF8String text && text.isValid() ? text.toString() : null;
  }

  /** Returns {@code earlier OR this} as one predicate, or null if they cannot be merged. */
  private PatternPredicate mergeWith(PatternPredicate earlier) {
    if (earlier == null
        || kind == Kind.NO_LIKE
        || !equals(new PatternPredicate(earlier.input, earlier.kind, earlier.escape, patterns))) {
      return null;
    }
    var mergedPatterns = Stream.concat(earlier.patterns.stream(), patterns.stream());
    return new PatternPredicate(input, kind, escape, mergedPatterns.toList());
  }

  /** Returns the reason why {@link #toQuery} cannot be used, if there is one. */
  Optional<String> getDeclineReason() {
    if (!(operand() instanceof Attribute column)) {
      return Optional.of("the operand is not a column");
    }
    if (!(column.dataType() instanceof StringType type && type.isUTF8BinaryCollation())) {
      return Optional.of("the column has a collation");
    }
    if (patterns.contains(null)) {
      return Optional.of("the pattern is not a constant of valid UTF-8");
    }
    return kind == Kind.EVERY_LIKE || patterns.isEmpty()
        ? Optional.of("LIKE ALL and NOT LIKE ANY are not supported")
        : Optional.empty();
  }

  Expression operand() {
    return input instanceof Lower lower && kind != Kind.ANY_REGEX ? lower.child() : input;
  }

  Query toQuery(UnaryOperator<String> configuration) {
    String like = input instanceof Lower ? "spark-lower-like" : "spark-like";
    String syntax = kind == Kind.ANY_REGEX ? "regex" : like;
    Query query =
        Query.forEngine(syntax, patterns.toArray(String[]::new)).withDeviceSettings(configuration);
    query = escape == '\\' ? query : query.with("escape", String.valueOf(escape));
    return kind == Kind.NO_LIKE ? query.with("invert", "true") : query;
  }
}
