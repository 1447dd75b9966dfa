package fletchgen.spark;

import static scala.jdk.javaapi.CollectionConverters.asJava;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.ExtendedExplainGenerator;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper;
import org.slf4j.LoggerFactory;

/**
 * Reports the declined patterns and the reasons: in the log, and in EXPLAIN if {@code
 * spark.sql.extendedExplainProviders} names this class.
 */
public final class Declined implements ExtendedExplainGenerator {
  private static final TreeNodeTag<List<String>> REASONS = new TreeNodeTag<>("fletchgen.declined");
  private static final AdaptiveSparkPlanHelper PLANS = new AdaptiveSparkPlanHelper() {};

  static SparkPlan recordReasons(SparkPlan filter, List<String> reasons) {
    if (!reasons.isEmpty() && !filter.containsTag(REASONS)) {
      filter.setTagValue(REASONS, reasons);
      var logger = LoggerFactory.getLogger(Declined.class);
      reasons.forEach(reason -> logger.info("Left to Spark: {}", reason));
    }
    return filter;
  }

  @Override
  public String title() {
    return "Patterns left to Spark";
  }

  @Override
  public String generateExtendedInfo(SparkPlan plan) {
    return Stream.concat(Stream.of(plan), asJava(PLANS.subqueriesAll(plan)).stream())
        .flatMap(root -> asJava(PLANS.mapPlans(root, node -> node.getTagValue(REASONS))).stream())
        .flatMap(reasons -> reasons.isEmpty() ? Stream.empty() : reasons.get().stream())
        .distinct()
        .collect(Collectors.joining("\n"));
  }
}
