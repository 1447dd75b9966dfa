package fletchgen.tests.hadoop;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import fletchgen.hadoop.GrepMapper;
import fletchgen.tests.Samples;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs jobs in Hadoop's local mode, and compares GrepMapper with a java.util.regex mapper. */
class GrepTest {
  @TempDir Path directory;

  static class ReferenceMapper extends Mapper<LongWritable, Text, LongWritable, Text> {
    private Pattern regex;

    @Override
    protected void setup(Context context) {
      regex = Pattern.compile(context.getConfiguration().getRaw("fletchgen.pattern"));
    }

    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      if (regex.asPredicate().test(line.toString())) {
        context.write(offset, line);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"timeout after \\d+ ?ms$", "^$", "a.*\ufffd"})
  void everyLineIsMatchedNatively(String pattern) throws Exception {
    assertAllLinesUseBackend("cpu", compareMappers(40_000, Map.of("pattern", pattern)));
  }

  @Test
  void declinedPatternFallsBackToJavaRegex() throws Exception {
    Counters counters = compareMappers(1000, Map.of("pattern", "(a)\\1"));
    String reason = counters.getGroup("fletchgen declined").iterator().next().getName();
    assertTrue(reason.contains("back-reference"), reason);
  }

  @Test
  void kernelIsLoadedFromLibrary() throws Exception {
    var settings =
        Map.of(
            "pattern", Samples.KERNEL_PATTERN,
            "backend", "sim",
            "library", Samples.LIBRARY_DIRECTORY);
    assertAllLinesUseBackend("sim", compareMappers(3000, settings));
    // If the library's kernel had not been used, the cache would contain a generated kernel.
    try (var files = Files.walk(Path.of(System.getenv("FLETCHGEN_CACHE")))) {
      for (Path manifest : files.filter(path -> path.endsWith("manifest.json")).toList()) {
        assertFalse(Files.readString(manifest).contains("Rickshaw"), manifest.toString());
      }
    }
  }

  private static void assertAllLinesUseBackend(String backend, Counters counters) {
    long lineCount = counters.findCounter(TaskCounter.MAP_INPUT_RECORDS).getValue();
    assertEquals(lineCount, counters.findCounter("fletchgen lines", backend).getValue());
  }

  /** Asserts that both mappers write the same output, and returns the counters of GrepMapper. */
  private Counters compareMappers(int rowCount, Map<String, String> settings) throws Exception {
    var lines =
        Samples.generateBytes(rowCount).stream()
            .map(row -> row == null ? "" : new String(row, ISO_8859_1));
    Files.write(directory.resolve("lines"), lines.toList(), ISO_8859_1);
    runJob(ReferenceMapper.class, settings);
    Counters counters = runJob(GrepMapper.class, settings);
    assertFalse(readOutput(ReferenceMapper.class).isEmpty());
    assertEquals(readOutput(ReferenceMapper.class), readOutput(GrepMapper.class));
    return counters;
  }

  private Counters runJob(Class<? extends Mapper<?, ?, ?, ?>> mapper, Map<String, String> settings)
      throws Exception {
    var configuration = new Configuration();
    settings.forEach((name, value) -> configuration.set("fletchgen." + name, value));
    configuration.set("mapreduce.input.fileinputformat.inputdir", directory + "/lines");
    configuration.set(FileOutputFormat.OUTDIR, directory + "/" + mapper.getSimpleName());
    configuration.set("hadoop.tmp.dir", directory + "/tmp");
    configuration.set("mapreduce.jobtracker.staging.root.dir", directory + "/staging");
    configuration.setInt(Job.COMPLETION_POLL_INTERVAL_KEY, 20);
    Job job = Job.getInstance(configuration);
    job.setMapperClass(mapper);
    job.setNumReduceTasks(0);
    assertTrue(job.waitForCompletion(false));
    return job.getCounters();
  }

  private String readOutput(Class<?> mapper) throws IOException {
    Path file = directory.resolve(mapper.getSimpleName() + "/part-m-00000");
    return Files.readString(file, ISO_8859_1);
  }
}
