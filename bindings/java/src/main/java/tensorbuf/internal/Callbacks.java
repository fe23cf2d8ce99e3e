package tensorbuf.internal;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;

/** The two rules for giving the library Java's code and Java's memory. */
public final class Callbacks {
  // No public method says whether a scope can be closed, so compare with samples of those that
  // cannot: the global one, an automatic one and a direct buffer's.
  private static final List<Class<?>> UNCLOSEABLE_SCOPES =
      List.of(
          Arena.global().scope().getClass(),
          Arena.ofAuto().scope().getClass(),
          MemorySegment.ofBuffer(ByteBuffer.allocateDirect(0)).scope().getClass());

  private Callbacks() {}

  /** Runs a caller's code inside an upcall, where an escaping exception would end the JVM. */
  public static void runGuarded(Runnable action) {
    try {
      action.run();
    } catch (Throwable thrown) {
      try {
        Thread thread = Thread.currentThread();
        thread.getUncaughtExceptionHandler().uncaughtException(thread, thrown);
      } catch (Throwable _) {
        // The JVM, too, ignores what a handler throws.
      }
    }
  }

  /** Refuses a segment whose bytes could move or be freed while it is still reachable. */
  public static void requireLendable(MemorySegment segment) {
    requireNative(segment);
    if (!UNCLOSEABLE_SCOPES.contains(segment.scope().getClass())) {
      throw new IllegalArgumentException(
          "the segment's arena could be closed while the library uses it; allocate from"
              + " Arena.ofAuto(), or promise to keep it open with"
              + " segment.reinterpret(Arena.global(), null)");
    }
  }

  public static void requireNative(MemorySegment segment) {
    if (!Objects.requireNonNull(segment, "segment").isNative()) {
      throw new IllegalArgumentException("the segment is on the Java heap, where bytes move");
    }
  }
}
