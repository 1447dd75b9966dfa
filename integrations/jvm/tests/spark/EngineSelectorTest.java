package fletchgen.tests.spark;

import static org.junit.jupiter.api.Assertions.assertTrue;

import fletchgen.spark.EngineSelector;
import java.util.function.IntToLongFunction;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the selector with synthetic batch times, so no clock is read. */
class EngineSelectorTest {
  private static final int BATCH_COUNT = 2000;
  private static final long NATIVE_NANOS = 1000;

  /** Returns the total time, divided by the time if the faster engine evaluated every batch. */
  private static double simulateSlowdown(IntToLongFunction sparkNanosByBatch) {
    var selector = new EngineSelector();
    double totalNanos = 0;
    double optimalNanos = 0;
    for (int batchIndex = 0; batchIndex < BATCH_COUNT; batchIndex++) {
      long budgetNanos = selector.getTimeBudgetNanos();
      long sparkNanos = sparkNanosByBatch.applyAsLong(batchIndex);
      long nanosWithFallback = sparkNanos <= budgetNanos ? sparkNanos : budgetNanos + NATIVE_NANOS;
      long elapsedNanos = budgetNanos == 0 ? NATIVE_NANOS : nanosWithFallback;
      if (budgetNanos == 0) {
        selector.recordNativeTime(elapsedNanos);
      } else {
        selector.recordSparkTime(elapsedNanos);
      }
      totalNanos += elapsedNanos;
      optimalNanos += Math.min(sparkNanos, NATIVE_NANOS);
    }
    return totalNanos / optimalNanos;
  }

  @ParameterizedTest
  @ValueSource(longs = {500, 900, 1100, 1_000_000})
  void totalTimeIsCloseToFasterEngine(long sparkNanos) {
    assertTrue(simulateSlowdown(batchIndex -> sparkNanos) < 1.05);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void selectorAdaptsWhenSparkTimeChanges(boolean isSparkFasterFirst) {
    IntToLongFunction sparkNanosByBatch =
        batchIndex -> batchIndex < BATCH_COUNT / 2 == isSparkFasterFirst ? 500 : 5000;
    assertTrue(simulateSlowdown(sparkNanosByBatch) < 1.07);
  }
}
