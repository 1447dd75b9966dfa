package fletchgen.hadoop;

import fletchgen.Filter;
import fletchgen.Query;
import fletchgen.Selection;
import fletchgen.Strings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Mapper;

/**
 * An example mapper that writes each line that contains a match of {@code fletchgen.pattern}, with
 * its offset. Lines are buffered and matched in batches.
 */
public final class GrepMapper extends Mapper<LongWritable, Text, LongWritable, Text> {
  private static final int BATCH_LINE_COUNT = 1 << 14;
  private static final int BATCH_BYTES = 1 << 20;

  private final Strings lines = new Strings();
  private final long[] offsets = new long[BATCH_LINE_COUNT];
  private final Selection selected = Selection.allocate(Selection.Format.BITMAP, BATCH_LINE_COUNT);
  private final Selection undecided = Selection.allocate(Selection.Format.BITMAP, BATCH_LINE_COUNT);
  private Pattern regex;

  @Override
  public void run(Context context) throws IOException, InterruptedException {
    Configuration job = context.getConfiguration();
    // `get` would expand a ${name} in the pattern.
    String pattern =
        Objects.requireNonNull(job.getRaw("fletchgen.pattern"), "set fletchgen.pattern");
    regex = Pattern.compile(pattern);
    Query query =
        Query.forEngine("regex", pattern).withDeviceSettings(name -> job.get("fletchgen." + name));
    Optional<String> reason = query.whyDeclined();
    if (reason.isPresent()) {
      context.getCounter("fletchgen declined", reason.get()).increment(1);
      super.run(context);
      return;
    }
    try (Filter filter = new Filter(query)) {
      while (context.nextKeyValue()) {
        Text line = context.getCurrentValue();
        offsets[lines.rows()] = context.getCurrentKey().get();
        lines.add(ByteBuffer.wrap(line.getBytes(), 0, line.getLength()));
        if (lines.rows() == BATCH_LINE_COUNT || lines.bytes() >= BATCH_BYTES) {
          flushBatch(filter, context);
        }
      }
      flushBatch(filter, context);
    }
  }

  /** Uses java.util.regex, for a line that is not valid UTF-8 or a declined pattern. */
  @Override
  protected void map(LongWritable offset, Text line, Context context)
      throws IOException, InterruptedException {
    if (regex.matcher(line.toString()).find()) {
      context.write(offset, line);
    }
  }

  private void flushBatch(Filter filter, Context context) throws IOException, InterruptedException {
    filter.select(lines, null, selected, undecided);
    for (int row = 0; row < lines.rows(); row++) {
      if (selected.contains(row)) {
        context.write(new LongWritable(offsets[row]), new Text(lines.get(row)));
      } else if (undecided.contains(row)) {
        map(new LongWritable(offsets[row]), new Text(lines.get(row)), context);
      }
    }
    context.getCounter("fletchgen lines", filter.backend()).increment(lines.rows());
    lines.clear();
  }
}
