package fletchgen.spark;

import static scala.jdk.javaapi.CollectionConverters.asJava;
import static scala.jdk.javaapi.CollectionConverters.asScala;

import fletchgen.Query;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructType;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * Inserts a {@link FletchgenMatchExec} below a filter, and rewrites each pattern in the condition
 * to {@code coalesce(result, pattern)}. Spark thus keeps its evaluation order, and evaluates any
 * row whose result is null.
 *
 * <p>The result and the matched string are fields of a struct, because generated code reads a field
 * only where it is needed, but reads a column for every row.
 */
final class FilterRewrite {
  private final FilterExec filter;
  private final UnaryOperator<String> configuration;
  private final List<Expression> replacedPredicates = new ArrayList<>();
  private final List<Attribute> columns = new ArrayList<>();
  private final List<Query> queries = new ArrayList<>();
  private final List<String> declineReasons = new ArrayList<>();
  private StructType fields = new StructType();

  FilterRewrite(FilterExec filter, UnaryOperator<String> configuration) {
    this.filter = filter;
    this.configuration = configuration;
  }

  SparkPlan rewritePlan() {
    collectPatterns(filter.condition());
    if (replacedPredicates.isEmpty()) {
      return Declined.recordReasons(filter, declineReasons);
    }
    var id = NamedExpression.newExprId();
    var results =
        new AttributeReference("matches", fields, false, Metadata.empty(), id, toSeq(List.of()));
    var match = new FletchgenMatchExec(toSeq(columns), toSeq(queries), results, filter.child());
    SparkPlan rewritten =
        new FilterExec(substituteMatchResults(removeNullChecks(), results), match);
    SparkPlan project = new ProjectExec(toSeq(List.copyOf(asJava(filter.output()))), rewritten);
    // Adaptive execution uses the tags to find the logical plan.
    List.of(project, rewritten, match).forEach(node -> node.copyTagsFrom(filter));
    Declined.recordReasons(rewritten, declineReasons);
    return project;
  }

  private void collectPatterns(Expression expression) {
    if (!replacedPredicates.contains(expression) && !tryReplacePredicate(expression)) {
      asJava(expression.children()).forEach(this::collectPatterns);
    }
  }

  private boolean tryReplacePredicate(Expression expression) {
    PatternPredicate predicate = PatternPredicate.fromExpression(expression);
    if (predicate == null) {
      return false;
    }
    Optional<String> reason =
        checkInput()
            .or(predicate::getDeclineReason)
            .or(() -> predicate.toQuery(configuration).whyDeclined());
    if (reason.isEmpty()) {
      fields = withFields(replacedPredicates.size());
      replacedPredicates.add(expression);
      columns.add((Attribute) predicate.operand());
      queries.add(predicate.toQuery(configuration));
    } else if (!(expression instanceof Or)) {
      declineReasons.add(expression + ": " + reason.get());
    }
    return reason.isEmpty();
  }

  private Optional<String> checkInput() {
    SparkPlan input = filter.child();
    if (!input.supportsColumnar() || input.children().nonEmpty()) {
      return Optional.of("the input is not a columnar scan");
    }
    StructType widened = input.schema().add("matches", withFields(replacedPredicates.size()));
    return WholeStageCodegenExec.isTooManyFields(input.conf(), widened)
        ? Optional.of("the result fields would exceed spark.sql.codegen.maxFields")
        : Optional.empty();
  }

  private StructType withFields(int index) {
    return fields
        .add("result" + index, DataTypes.BooleanType)
        .add("row" + index, DataTypes.StringType);
  }

  /**
   * A null check reads its string. It is redundant if the rest of the condition is only patterns,
   * one of which already rejects a null in that column.
   */
  private Expression removeNullChecks() {
    var conjuncts = new ArrayList<>(asJava(filter.splitConjunctivePredicates(filter.condition())));
    Predicate<Expression> isReplaced =
        term -> replacedPredicates.contains(term instanceof Not not ? not.child() : term);
    if (!conjuncts.stream().allMatch(isReplaced.or(FilterRewrite::isColumnNullCheck))) {
      return filter.condition();
    }
    conjuncts.removeIf(term -> term instanceof IsNotNull check && columns.contains(check.child()));
    return conjuncts.stream().reduce(And::new).orElseThrow();
  }

  private static boolean isColumnNullCheck(Expression conjunct) {
    return conjunct instanceof IsNotNull check && check.child() instanceof Attribute;
  }

  private Expression substituteMatchResults(Expression expression, Attribute struct) {
    int index = replacedPredicates.indexOf(expression);
    if (index < 0) {
      return expression.mapChildren(child -> substituteMatchResults(child, struct));
    }
    Expression result = new GetStructField(struct, 2 * index, Option.empty());
    Expression row = new GetStructField(struct, 2 * index + 1, Option.empty());
    return new Coalesce(toSeq(List.of(result, replaceOperand(expression, row))));
  }

  private static Expression replaceOperand(Expression predicate, Expression row) {
    return predicate instanceof Attribute
        ? row
        : predicate.mapChildren(child -> replaceOperand(child, row));
  }

  private static <T> Seq<T> toSeq(List<T> items) {
    return asScala(items).toList();
  }
}
