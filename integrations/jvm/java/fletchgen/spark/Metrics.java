package fletchgen.spark;

import java.io.Serializable;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import scala.collection.immutable.Map;

/** The SQL tab's metrics. A string counts once per pattern; a dictionary entry once per batch. */
record Metrics(SQLMetric tested, SQLMetric onDevice, SQLMetric undecided, SQLMetric time)
    implements Serializable {
  Metrics(SparkContext context) {
    this(
        SQLMetrics.createMetric(context, "strings tested"),
        SQLMetrics.createMetric(context, "strings tested on a device"),
        SQLMetrics.createMetric(context, "strings evaluated by Spark"),
        SQLMetrics.createNanoTimingMetric(context, "match time", -1));
  }

  Map<String, SQLMetric> byName() {
    return new Map.Map4<>(
        "tested", tested, "onDevice", onDevice, "undecided", undecided, "time", time);
  }
}
