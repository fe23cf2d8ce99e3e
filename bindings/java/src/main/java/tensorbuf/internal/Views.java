package tensorbuf.internal;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;

/**
 * The segments that an owner of native bytes has handed out. They keep the owner from being
 * collected, and die together. Closing stops every thread briefly, so make this only on demand.
 */
public final class Views {
  private final Arena arena = Arena.ofShared();

  public Views(Object owner) {
    // Every segment refers to the arena's scope, which refers to its clean-up actions.
    Native.scoped(0, 0, arena, ignored -> Reference.reachabilityFence(owner));
  }

  public MemorySegment of(long address, long size, boolean readOnly) {
    MemorySegment view = Native.scoped(address, size, arena, null);
    return readOnly ? view.asReadOnly() : view;
  }

  public void close() {
    try {
      arena.close();
    } catch (IllegalStateException e) {
      throw new IllegalStateException("a native call or a channel is still using the bytes", e);
    }
  }
}
