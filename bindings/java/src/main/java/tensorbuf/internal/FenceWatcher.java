package tensorbuf.internal;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * One daemon thread that drains a queue of the awaited fences. A callback from the library would
 * run Java code on a driver's thread, and would crash a process whose JVM has ended.
 */
public final class FenceWatcher {
  /** By the watcher's own handle to the fence, which is also its token. */
  private static final Map<Long, CompletableFuture<Outcome>> WATCHES = new HashMap<>();

  /** 0 while nothing is awaited, so that it never looks like a leak. */
  private static long queue;

  private FenceWatcher() {}

  /** The fence's result. The watcher's own handles are released before the future completes. */
  public static synchronized CompletableFuture<Outcome> watch(long fence) {
    long own = Native.result((_, out) -> Raw.retain(fence, out));
    CompletableFuture<Outcome> done = new CompletableFuture<>();
    try {
      WATCHES.put(own, done);
      if (queue == 0) {
        long made = queue = Native.result((_, out) -> Raw.newReleaseQueue(out));
        Blocking.THREADS.execute(() -> drain(made));
      }
      Status.check(Raw.queueOnFenceDone(own, queue, own));
      return done;
    } catch (Throwable e) {
      forget(own);
      throw e;
    }
  }

  /** Ends when the queue is released. */
  private static void drain(long from) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment token = scratch.allocate(JAVA_LONG);
      MemorySegment count = scratch.allocate(JAVA_LONG);
      while (Raw.drainReleaseQueue(from, Readiness.NO_TIMEOUT, token, 1, count) == 0) {
        Callbacks.runGuarded(() -> finish(token.get(JAVA_LONG, 0)));
      }
    }
  }

  private static void finish(long fence) {
    Outcome outcome = Outcome.of(Raw.waitForFence(fence, 0));
    forget(fence).complete(outcome);
  }

  private static synchronized CompletableFuture<Outcome> forget(long fence) {
    CompletableFuture<Outcome> done = WATCHES.remove(fence);
    Raw.release(fence);
    if (WATCHES.isEmpty()) {
      Raw.release(queue);
      queue = 0;
    }
    return done;
  }
}
