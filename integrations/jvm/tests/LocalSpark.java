package fletchgen.tests;

import java.nio.file.Path;
import org.apache.spark.sql.SparkSession;

/** Configures a Spark session that has the extension and listens only on the loopback address. */
public final class LocalSpark {
  private LocalSpark() {}

  public static SparkSession.Builder createBuilder(Path temporaryDirectory) {
    return SparkSession.builder()
        .master("local[*]")
        .config("spark.sql.extensions", "fletchgen.spark.Extensions")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", false)
        .config("spark.sql.shuffle.partitions", 2)
        .config("spark.sql.warehouse.dir", temporaryDirectory.resolve("warehouse").toString());
  }
}
