package tensorbuf.internal;

import static tensorbuf.internal.Readiness.NO_TIMEOUT;

import java.util.concurrent.CancellationException;
import java.util.function.LongPredicate;

/** An interrupt cannot reach a thread in native code, so a wait there is made in short slices. */
public final class Interruptible {
  private static final long SLICE_NANOS = 100_000_000;

  /** Waits for at most {@code nanos}. */
  public interface Slice {
    long run(long nanos) throws Throwable;
  }

  private Interruptible() {}

  /** The status of a wait that gives one. */
  public static long await(long nanos, Slice slice) {
    return await(nanos, slice, Status::ranOutOfTime);
  }

  /**
   * The last slice's result. What needs no waiting succeeds on an interrupted thread too.
   *
   * @throws CancellationException if the thread is interrupted, which it then stays
   */
  public static long await(long nanos, Slice slice, LongPredicate ranOutOfTime) {
    long start = nanos == NO_TIMEOUT ? 0 : System.nanoTime();
    long left = nanos == NO_TIMEOUT ? Long.MAX_VALUE : nanos;
    while (true) {
      boolean interrupted = Thread.currentThread().isInterrupted();
      long timeout = interrupted ? 0 : Math.min(left, SLICE_NANOS);
      long result = Native.call(() -> slice.run(timeout));
      if (left == 0 || !ranOutOfTime.test(result)) {
        return result;
      }
      if (interrupted) {
        throw new CancellationException("the thread was interrupted while it waited");
      }
      if (nanos != NO_TIMEOUT) {
        left = Math.max(0, nanos - (System.nanoTime() - start));
      }
    }
  }
}
