package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import tensorbuf.internal.Blocking;
import tensorbuf.internal.Callbacks;
import tensorbuf.internal.Interruptible;
import tensorbuf.internal.Native;
import tensorbuf.internal.Ownership;
import tensorbuf.internal.Raw;

/**
 * Gets lent memory back as tokens, on a thread of your choice. No Java code runs when the last
 * reference goes, so native code may hold such memory even after the JVM has ended.
 */
public final class ReleaseQueue extends Resource {
  private static final long BATCH = 256;

  ReleaseQueue(long handle) {
    super(new Ownership(handle));
  }

  /** An empty queue. It holds one file descriptor. */
  public static ReleaseQueue create() {
    return new ReleaseQueue(Native.result((_, out) -> Raw.newReleaseQueue(out)));
  }

  /**
   * Wraps memory with no copy, and queues {@code token} when the last reference to it goes.
   *
   * @param segment memory that Java never frees by itself, such as from {@code malloc}
   * @throws IllegalArgumentException unless the segment has the global scope
   */
  public Storage wrap(MemorySegment segment, long token) {
    Callbacks.requireNative(segment);
    if (!segment.scope().equals(Arena.global().scope())) {
      throw new IllegalArgumentException(
          "Java could free the segment before its token is queued; it needs the global scope");
    }
    long size = segment.byteSize();
    int flags = Memory.flagsOf(segment);
    return new Storage(
        call(
            queue ->
                Native.result(
                    (_, out) -> Raw.newQueuedStorage(segment, size, queue, token, flags, out))));
  }

  /**
   * Takes some of the queued tokens, oldest first, waiting up to {@code timeout} for one.
   *
   * @return no tokens if time ran out
   * @throws CancellationException if the queue is closed, or the thread interrupted, meanwhile
   */
  public long[] drain(Duration timeout) {
    long nanos = Native.nanos(timeout);
    long queue = ownership.unguarded();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment tokens = arena.allocate(JAVA_LONG, BATCH);
      MemorySegment bare = Blocking.unscoped(tokens);
      Interruptible.Slice drain =
          slice ->
              Blocking.call(
                  () ->
                      Native.result(
                          (_, out) -> Raw.drainReleaseQueue(queue, slice, bare, BATCH, out)));
      long count = Interruptible.await(nanos, drain, taken -> taken == 0);
      return tokens.asSlice(0, count * Long.BYTES).toArray(JAVA_LONG);
    } catch (IllegalArgumentException closedJustBefore) {
      throw new CancellationException("the queue was closed");
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** A descriptor that polls readable while tokens are queued. Do not read, write or close it. */
  public int descriptor() {
    return (int) call(Handles::pollDescriptor);
  }
}
