import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.Geography;
import org.apache.spark.sql.types.Geometry;
import scala.jdk.javaapi.CollectionConverters;

/** Runs each line of standard input as Spark SQL, and prints each result as one line of JSON. */
public final class SparkSql {
  public static void main(String[] arguments) throws IOException {
    PrintStream replies = new PrintStream(System.out, true, UTF_8);
    System.setOut(System.err);
    BufferedReader statements = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    ObjectMapper mapper = new ObjectMapper();
    try (SparkSession spark = createSession()) {
      for (String statement; (statement = statements.readLine()) != null; ) {
        replies.println(mapper.writeValueAsString(runStatement(spark, statement)));
      }
    }
  }

  private static SparkSession createSession() {
    return SparkSession.builder()
        .master("local[1]")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", false)
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.datetime.java8API.enabled", true)
        // Code generation takes longer than interpreting a few rows.
        .config("spark.sql.codegen.wholeStage", false)
        .getOrCreate();
  }

  private static Map<String, Object> runStatement(SparkSession spark, String statement) {
    try {
      Dataset<Row> result = spark.sql(statement);
      return Map.of("schema", result.schema().json(), "rows", toJson(result.collectAsList()));
    } catch (Exception error) {
      return Map.of("error", error + "; cause: " + error.getCause());
    }
  }

  /** Converts a Spark value to nested lists of strings and byte arrays, without loss. */
  private static Object toJson(Object value) {
    if (value == null || value instanceof byte[]) {
      return value;
    } else if (value instanceof Geometry geometry) {
      return List.of(geometry.getSrid(), geometry.getBytes());
    } else if (value instanceof Geography geography) {
      return List.of(geography.getSrid(), geography.getBytes());
    } else if (value instanceof Row row) {
      return toJson(row.toSeq());
    } else if (value instanceof scala.Tuple2<?, ?> entry) {
      return toJson(entry.productIterator().toList());
    } else if (value instanceof scala.collection.Iterable<?> elements) {
      return toJson(CollectionConverters.asJava(elements));
    } else if (value instanceof Iterable<?> elements) {
      List<Object> converted = new ArrayList<>();
      elements.forEach(element -> converted.add(toJson(element)));
      return converted;
    }
    return value.toString();
  }
}
