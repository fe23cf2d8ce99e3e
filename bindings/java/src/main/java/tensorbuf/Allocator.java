package tensorbuf;

import java.lang.foreign.MemorySegment;
import java.util.Objects;
import tensorbuf.internal.AllocatorBridge;
import tensorbuf.internal.Native;
import tensorbuf.internal.Ownership;
import tensorbuf.internal.Raw;

/** A source of memory for storages and tensors, which keep it alive. */
public final class Allocator extends Resource {
  /** The Java code behind an allocator. It may be called on any thread, on several at once. */
  @FunctionalInterface
  public interface Source {
    /**
     * Gives at least {@code size} writable bytes at a multiple of {@code alignment}, in a segment
     * that {@link Storage#wrap(MemorySegment)} would take. What it throws fails the allocation.
     */
    MemorySegment allocate(long size, long alignment);

    /** Gets each segment back, once. What it throws goes to the uncaught exception handler. */
    default void deallocate(MemorySegment segment) {}

    /** Runs once, when the allocator is closed and all its segments are back. */
    default void destroy() {}
  }

  Allocator(long handle) {
    super(new Ownership(handle));
  }

  /** An allocator, whose name shows in descriptions and errors. */
  public static Allocator of(String name, Source source) {
    return new Allocator(
        AllocatorBridge.ALL.register(name, Objects.requireNonNull(source, "source")));
  }

  /**
   * An allocator that keeps up to {@code maxIdleBytes} of released blocks for reuse, which spares
   * large ones their page faults.
   */
  public static Allocator pool(long maxIdleBytes) {
    Native.size("maxIdleBytes", maxIdleBytes);
    return new Allocator(Native.result((_, out) -> Raw.newPoolAllocator(maxIdleBytes, out)));
  }
}
