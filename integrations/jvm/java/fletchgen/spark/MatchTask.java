package fletchgen.spark;

import fletchgen.Query;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import scala.Function1;
import scala.collection.Iterator;
import scala.jdk.javaapi.CollectionConverters;

/** The function that a {@link FletchgenMatchExec} sends to the executors. */
record MatchTask(int[] ordinals, List<Query> queries, StructType type, Metrics metrics)
    implements Function1<Iterator<ColumnarBatch>, Iterator<ColumnarBatch>>, Serializable {
  @Override
  public Iterator<ColumnarBatch> apply(Iterator<ColumnarBatch> batches) {
    return CollectionConverters.asScala(new MatchingBatchIterator(this, batches));
  }
}
