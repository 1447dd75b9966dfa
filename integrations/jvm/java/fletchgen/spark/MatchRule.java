package fletchgen.spark;

import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.SparkPlan;

/** Rewrites the filters in a physical plan. The rule is idempotent. */
final class MatchRule extends Rule<SparkPlan> {
  private final SparkSession session;

  MatchRule(SparkSession session) {
    this.session = session;
  }

  @Override
  public SparkPlan apply(SparkPlan plan) {
    return "false".equalsIgnoreCase(getSetting("enabled")) ? plan : rewriteFilters(plan);
  }

  private SparkPlan rewriteFilters(SparkPlan plan) {
    SparkPlan rewritten = plan.mapChildren(this::rewriteFilters);
    return rewritten instanceof FilterExec filter && !(filter.child() instanceof FletchgenMatchExec)
        ? new FilterRewrite(filter, this::getSetting).rewritePlan()
        : rewritten;
  }

  private String getSetting(String name) {
    return session.conf().get("spark.fletchgen." + name, null);
  }
}
