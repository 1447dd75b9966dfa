package fletchgen.calcite;

import fletchgen.Query;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.RelOptRuleCall;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.plan.RelTraitSet;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexUtil;

/**
 * Moves each conjunct of a filter that is a pattern with an exact translation to a node of its own.
 * The rest of the filter stays above those nodes, so it evaluates a subset of its original input.
 */
public final class FletchgenFilterRule extends RelOptRule {
  /** Creates the node for one pattern, such as a {@link FletchgenFilter}. */
  public interface NodeFactory {
    RelNode create(RelTraitSet traits, RelNode input, int columnIndex, Query query);
  }

  private final NodeFactory nodeFactory;
  private final UnaryOperator<String> configuration;
  private final Consumer<String> onDeclined;

  /**
   * Creates a rule for a heuristic phase that comes after physical planning.
   *
   * @param configuration returns the settings {@code backend}, {@code kernel} and {@code library}
   * @param onDeclined receives each pattern that stays in the filter, with the reason
   */
  @SuppressWarnings("deprecation") // Its successor, RelRule, needs a generated configuration.
  public FletchgenFilterRule(
      NodeFactory nodeFactory, UnaryOperator<String> configuration, Consumer<String> onDeclined) {
    super(operand(Filter.class, any()), "FletchgenFilterRule");
    this.nodeFactory = nodeFactory;
    this.configuration = configuration;
    this.onDeclined = onDeclined;
  }

  @Override
  public void onMatch(RelOptRuleCall call) {
    Filter filter = call.rel(0);
    RelNode input = filter.getInput();
    List<RexNode> remaining = new ArrayList<>();
    for (RexNode conjunct : RelOptUtil.conjunctions(filter.getCondition())) {
      PatternPredicate predicate =
          PatternPredicate.fromNode(conjunct)
              .filter(candidate -> isExact(candidate, conjunct))
              .orElse(null);
      if (predicate == null) {
        remaining.add(conjunct);
      } else {
        input =
            nodeFactory.create(
                filter.getTraitSet(), input, predicate.columnIndex(), createQuery(predicate));
      }
    }
    if (input != filter.getInput()) {
      RexNode condition =
          RexUtil.composeConjunction(filter.getCluster().getRexBuilder(), remaining);
      call.transformTo(
          remaining.isEmpty() ? input : filter.copy(filter.getTraitSet(), input, condition));
    }
  }

  private boolean isExact(PatternPredicate predicate, RexNode conjunct) {
    Optional<String> reason =
        predicate.getDeclineReason().or(() -> createQuery(predicate).whyDeclined());
    reason.ifPresent(text -> onDeclined.accept(conjunct + ": " + text));
    return reason.isEmpty();
  }

  private Query createQuery(PatternPredicate predicate) {
    return predicate.toQuery().withDeviceSettings(configuration);
  }
}
