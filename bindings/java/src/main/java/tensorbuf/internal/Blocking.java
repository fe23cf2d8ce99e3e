package tensorbuf.internal;

import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Keeps native calls that block off the carriers of virtual threads, which they would pin. */
public final class Blocking {
  /** Platform threads, as many as are busy, that do not keep the JVM running. */
  public static final Executor THREADS =
      Executors.newCachedThreadPool(
          Thread.ofPlatform()
              .daemon()
              .name("tensorbuf-wait-", 0)
              .inheritInheritableThreadLocals(false)
              .factory());

  private static final int CROWD = 32;
  private static final AtomicInteger CALLS = new AtomicInteger();

  private Blocking() {}

  /** Whether so many threads are in calls that a caller who has another way should take it. */
  public static boolean isCrowded() {
    return CALLS.get() >= CROWD;
  }

  /** Sleeps, and leaves any interrupt for later. */
  public static void pause(long nanos) {
    new CompletableFuture<Void>().completeOnTimeout(null, nanos, TimeUnit.NANOSECONDS).join();
  }

  /**
   * Returns only when the call has ended, whatever interrupts come. The call may run on another
   * thread, so it takes the caller's confined segments only through {@link #unscoped}.
   */
  public static long call(Native.Call call) {
    if (!Thread.currentThread().isVirtual()) {
      return Native.call(call);
    }
    CALLS.incrementAndGet();
    try {
      return CompletableFuture.supplyAsync(() -> Native.call(call), THREADS).join();
    } catch (CompletionException e) {
      throw Native.unchecked(e.getCause());
    } finally {
      CALLS.decrementAndGet();
    }
  }

  /** The address of a confined segment, which nobody can close while its owner is in a call. */
  public static MemorySegment unscoped(MemorySegment confined) {
    return MemorySegment.ofAddress(confined.address());
  }
}
