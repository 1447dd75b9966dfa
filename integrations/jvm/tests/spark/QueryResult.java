package fletchgen.tests.spark;

import static scala.jdk.javaapi.CollectionConverters.asJava;

import fletchgen.spark.FletchgenMatchExec;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper;

/** An executed query's sorted rows, its plan, and the FletchgenMatchExec nodes in that plan. */
record QueryResult(List<String> rows, String plan, List<SparkPlan> operators) {
  private static final AdaptiveSparkPlanHelper PLAN_HELPER = new AdaptiveSparkPlanHelper() {};

  static QueryResult executeQuery(Dataset<Row> query) {
    List<String> rows = query.collectAsList().stream().map(Row::toString).sorted().toList();
    SparkPlan plan = query.queryExecution().executedPlan();
    List<SparkPlan> operators =
        Stream.concat(Stream.of(plan), asJava(PLAN_HELPER.subqueriesAll(plan)).stream())
            .flatMap(root -> asJava(PLAN_HELPER.mapPlans(root, node -> node)).stream())
            .filter(FletchgenMatchExec.class::isInstance)
            .toList();
    return new QueryResult(rows, query.queryExecution().simpleString(), operators);
  }

  long sumMetric(String name) {
    return operators.stream().mapToLong(operator -> operator.longMetric(name).value()).sum();
  }
}
