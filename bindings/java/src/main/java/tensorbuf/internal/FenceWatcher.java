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
  /** With the watcher's own handle to the fence. */
  private record Watch(long fence, CompletableFuture<Outcome> done) {}

  /** By the fence's descriptor, which all its handles share, so that polling piles nothing up. */
  private static final Map<Long, Watch> WATCHES = new HashMap<>();

  /** 0 while nothing is awaited, so that it never looks like a leak. */
  private static long queue;

  private FenceWatcher() {}

  /** The fence's result. The watcher's own handles are released before the future completes. */
  public static synchronized CompletableFuture<Outcome> watch(long fence, long descriptor) {
    Watch known = WATCHES.get(descriptor);
    if (known != null) {
      return known.done;
    }
    CompletableFuture<Outcome> done = new CompletableFuture<>();
    long own = Native.result((_, out) -> Raw.retain(fence, out));
    try {
      boolean starts = queue == 0;
      if (starts) {
        queue = Native.result((_, out) -> Raw.newReleaseQueue(out));
      }
      long to = queue;
      WATCHES.put(descriptor, new Watch(own, done));
      Status.check(Raw.queueOnFenceDone(own, to, descriptor));
      if (starts) {
        Blocking.THREADS.execute(() -> drain(to));
      }
      return done;
    } catch (Throwable e) {
      forget(descriptor, own);
      throw e;
    }
  }

  private static void drain(long from) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment token = scratch.allocate(JAVA_LONG);
      MemorySegment count = scratch.allocate(JAVA_LONG);
      while (isCurrent(from)) {
        if (Raw.drainReleaseQueue(from, Readiness.NO_TIMEOUT, token, 1, count) == 0) {
          Callbacks.runGuarded(() -> finish(token.get(JAVA_LONG, 0)));
        }
      }
    }
  }

  private static synchronized boolean isCurrent(long drained) {
    return queue == drained;
  }

  private static void finish(long descriptor) {
    Watch watch;
    Outcome outcome;
    synchronized (FenceWatcher.class) {
      watch = WATCHES.get(descriptor);
      outcome = Outcome.of(Raw.waitForFence(watch.fence, 0));
      forget(descriptor, watch.fence);
    }
    watch.done.complete(outcome);
  }

  private static void forget(long descriptor, long fence) {
    WATCHES.remove(descriptor);
    Raw.release(fence);
    if (WATCHES.isEmpty()) {
      Raw.release(queue);
      queue = 0;
    }
  }
}
