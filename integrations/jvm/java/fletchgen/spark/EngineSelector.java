package fletchgen.spark;

/**
 * Selects fletchgen or Spark for a task's next batch. Spark is faster if few rows reach a pattern,
 * or if a substring is found early in each row. Spark's time budget is fletchgen's time per batch.
 * Each time that Spark exceeds it, the backoff before Spark's next batch doubles.
 */
public final class EngineSelector {
  private static final int INITIAL_NATIVE_BATCH_COUNT = 4;
  private static final int MAX_BACKOFF_BATCH_COUNT = 64;

  /** The number of Spark's batches after which fletchgen's time is measured again. */
  private static final int SPARK_BATCHES_PER_MEASUREMENT = 32;

  private int remainingNativeBatchCount = INITIAL_NATIVE_BATCH_COUNT;
  private int backoffBatchCount;
  private int sparkBatchCount;
  private long lastNativeNanos = Long.MAX_VALUE;
  private long budgetNanos;

  /** Returns Spark's time budget for the next batch, or 0 if fletchgen evaluates it. */
  public long getTimeBudgetNanos() {
    return remainingNativeBatchCount > 0 ? 0 : budgetNanos;
  }

  /** Records the time of a batch that fletchgen evaluated. */
  public void recordNativeTime(long nanos) {
    // The minimum of two measurements excludes a single garbage collection pause.
    budgetNanos = Math.min(nanos, lastNativeNanos);
    lastNativeNanos = nanos;
    remainingNativeBatchCount = Math.max(remainingNativeBatchCount - 1, 0);
  }

  /** Records the time of a batch that Spark evaluated. */
  public void recordSparkTime(long nanos) {
    if (nanos > budgetNanos) {
      remainingNativeBatchCount = backoffBatchCount;
      backoffBatchCount = Math.min(Math.max(2 * backoffBatchCount, 1), MAX_BACKOFF_BATCH_COUNT);
    } else {
      backoffBatchCount /= 2;
      remainingNativeBatchCount = ++sparkBatchCount % SPARK_BATCHES_PER_MEASUREMENT == 0 ? 1 : 0;
    }
  }
}
