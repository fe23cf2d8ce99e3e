package tensorbuf;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * One daemon thread that polls the descriptors of every awaited fence. A callback from the library
 * would run Java code on a driver's thread, and would crash a process whose JVM has ended.
 */
final class FenceWatcher {
  private record Watch(Fence fence, CompletableFuture<Outcome> done) {}

  private static final Map<Integer, Watch> WATCHES = new HashMap<>();

  /** Null until the first fence is awaited. */
  private static Epoll epoll;

  private FenceWatcher() {}

  /** The fence's result. The watcher's own reference is closed before the future completes. */
  static synchronized CompletableFuture<Outcome> watch(Fence fence) {
    Watch known = WATCHES.get(fence.descriptor());
    if (known != null) {
      return known.done;
    }
    if (epoll == null) {
      epoll = start();
    }
    Watch watch = new Watch(fence.retain(), new CompletableFuture<>());
    try {
      int descriptor = watch.fence.descriptor();
      epoll.add(descriptor);
      WATCHES.put(descriptor, watch);
      return watch.done;
    } catch (Throwable e) {
      watch.fence.close();
      throw e;
    }
  }

  private static Epoll start() {
    Epoll events = new Epoll();
    Thread.ofPlatform()
        .daemon()
        .name("tensorbuf-fences")
        .inheritInheritableThreadLocals(false)
        .start(
            () -> {
              while (true) {
                Callbacks.runGuarded(() -> finish(remove(events.next())));
              }
            });
    return events;
  }

  private static synchronized Watch remove(int descriptor) {
    epoll.remove(descriptor);
    return WATCHES.remove(descriptor);
  }

  private static void finish(Watch watch) {
    Outcome outcome;
    try (Fence fence = watch.fence) {
      outcome = fence.result();
    }
    watch.done.complete(outcome);
  }
}
