package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import tensorbuf.internal.FenceWatcher;
import tensorbuf.internal.Native;
import tensorbuf.internal.Outcome;
import tensorbuf.internal.Ownership;
import tensorbuf.internal.Raw;

/**
 * News that some work, in any language, is done or has failed. Closing a fence does not end it, and
 * does not disturb those who wait.
 */
public final class Fence extends Resource {
  /**
   * The two ends of a new fence. Closing this closes both.
   *
   * @param fence for those who wait
   * @param signal for whoever does the work
   */
  public record Pair(Signal signal, Fence fence) implements AutoCloseable {
    @Override
    public void close() {
      signal.close();
      fence.close();
    }
  }

  Fence(long handle) {
    super(new Ownership(handle));
  }

  /** A pending fence and its signal. */
  public static Pair create() {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment signal = scratch.allocate(JAVA_LONG);
      long fence = Native.result((_, out) -> Raw.newFence(signal, out));
      return new Pair(new Signal(signal.get(JAVA_LONG, 0)), new Fence(fence));
    }
  }

  /** A fence that ends as {@code work} does, or fails if that is collected first. */
  public static Fence of(CompletionStage<?> work) {
    Objects.requireNonNull(work, "work");
    Pair pair = create();
    work.whenComplete(
        (_, thrown) -> {
          try (Signal signal = pair.signal) {
            if (thrown == null) {
              signal.complete();
            } else {
              signal.fail(thrown);
            }
          }
        });
    return pair.fence;
  }

  /** The same fence for another owner, who closes it separately. */
  public Fence retain() {
    return new Fence(retainHandle());
  }

  /** Whether the fence has succeeded or failed. */
  public boolean isDone() {
    return call(fence -> Raw.Critical.fenceIsDone(fence)) == 1;
  }

  /**
   * Waits until the fence is done. A virtual thread frees its carrier meanwhile.
   *
   * @throws RuntimeException what the fence's error stands for, if it failed
   */
  public void await() throws InterruptedException {
    try {
      whenDone().get().check();
    } catch (ExecutionException impossible) {
      throw new AssertionError(impossible);
    }
  }

  /** The same for at most {@code timeout}. */
  public void await(Duration timeout) throws InterruptedException, TimeoutException {
    long nanos = Native.nanos(timeout);
    if (nanos == 0 && !isDone()) {
      throw stillPending(timeout);
    }
    try {
      whenDone().get(nanos, TimeUnit.NANOSECONDS).check();
    } catch (TimeoutException withNoMessage) {
      throw stillPending(timeout);
    } catch (ExecutionException impossible) {
      throw new AssertionError(impossible);
    }
  }

  /**
   * A new future that ends as the fence does, with no thread held meanwhile. A new virtual thread
   * completes it, so that its dependents never run on the thread that ends the fence. Completing or
   * cancelling it does nothing to the fence.
   */
  public CompletableFuture<Void> toFuture() {
    CompletableFuture<Outcome> done = whenDone();
    return done.isDone()
        ? done.thenAccept(Outcome::check)
        : done.thenAcceptAsync(Outcome::check, Thread::startVirtualThread);
  }

  /** A descriptor that polls readable once the fence is done. Do not read, write or close it. */
  public int descriptor() {
    return (int) call(Handles::pollDescriptor);
  }

  /** The result. Dependents of this future may run on the watcher's thread, and must not block. */
  CompletableFuture<Outcome> whenDone() {
    return isDone()
        ? CompletableFuture.completedFuture(result())
        : query(fence -> FenceWatcher.watch(fence, descriptor()));
  }

  private static TimeoutException stillPending(Duration timeout) {
    return new TimeoutException("the fence is still pending after " + timeout);
  }

  /** The result of a fence that is done. */
  private Outcome result() {
    return Outcome.of((int) call(fence -> Raw.waitForFence(fence, 0L)));
  }
}
