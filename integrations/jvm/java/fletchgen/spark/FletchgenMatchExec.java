package fletchgen.spark;

import static scala.jdk.javaapi.CollectionConverters.asJava;
import static scala.jdk.javaapi.CollectionConverters.asScala;

import fletchgen.Query;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import scala.Option;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Map;
import scala.collection.immutable.Seq;

/**
 * Adds a struct to each batch of a scan, with two fields for each of {@code queries}: the match
 * result, and the element of {@code columns} that the query reads.
 */
public final class FletchgenMatchExec extends SparkPlan {
  private static final long serialVersionUID = 1;

  private final Seq<Attribute> columns;
  private final Seq<Query> queries;
  private final Attribute results;
  private final SparkPlan child;
  private transient Metrics metrics;

  /** Spark copies a plan by calling this with its {@link #productElement}s. */
  public FletchgenMatchExec(
      Seq<Attribute> columns, Seq<Query> queries, Attribute results, SparkPlan child) {
    this.columns = columns;
    this.queries = queries;
    this.results = results;
    this.child = child;
  }

  @Override
  public RDD<ColumnarBatch> doExecuteColumnar() {
    var inputs = asJava(child.output()).stream().map(Attribute::exprId).toList();
    int[] ordinals =
        asJava(columns).stream().mapToInt(column -> inputs.indexOf(column.exprId())).toArray();
    var type = (StructType) results.dataType();
    var task = new MatchTask(ordinals, List.copyOf(asJava(queries)), type, getOrCreateMetrics());
    RDD<ColumnarBatch> batches = child.executeColumnar();
    // The public `mapPartitions` spends milliseconds on analyzing the function's bytecode.
    return batches.mapPartitionsInternal(task, true, batches.elementClassTag());
  }

  @Override
  public RDD<InternalRow> doExecute() {
    throw new IllegalStateException(nodeName() + " produces batches, not rows");
  }

  @Override
  public boolean supportsColumnar() {
    return true;
  }

  @Override
  public Option<Seq<String>> vectorTypes() {
    return child.vectorTypes().map(types -> appendItem(types, ColumnVector.class.getName()));
  }

  @Override
  public Seq<Attribute> output() {
    return appendItem(child.output(), results);
  }

  @Override
  public AttributeSet producedAttributes() {
    return results.references();
  }

  @Override
  public Partitioning outputPartitioning() {
    return child.outputPartitioning();
  }

  @Override
  public Seq<SortOrder> outputOrdering() {
    return child.outputOrdering();
  }

  @Override
  public Map<String, SQLMetric> metrics() {
    return getOrCreateMetrics().byName();
  }

  private synchronized Metrics getOrCreateMetrics() {
    if (metrics == null) {
      metrics = new Metrics(sparkContext());
    }
    return metrics;
  }

  @Override
  public Seq<SparkPlan> children() {
    return asScala(List.of(child)).toList();
  }

  @Override
  public SparkPlan withNewChildrenInternal(IndexedSeq<SparkPlan> children) {
    return new FletchgenMatchExec(columns, queries, results, children.head());
  }

  private List<Object> getArguments() {
    return List.of(columns, queries, results, child);
  }

  @Override
  public int productArity() {
    return getArguments().size();
  }

  @Override
  public Object productElement(int index) {
    return getArguments().get(index);
  }

  @Override
  public boolean canEqual(Object other) {
    return other instanceof FletchgenMatchExec;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof FletchgenMatchExec match && getArguments().equals(match.getArguments());
  }

  @Override
  public int hashCode() {
    return getArguments().hashCode();
  }

  private static <T> Seq<T> appendItem(Seq<T> items, T last) {
    return asScala(Stream.concat(asJava(items).stream(), Stream.of(last)).toList()).toList();
  }
}
