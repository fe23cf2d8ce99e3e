package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Native;
import tensorbuf.internal.Ownership;
import tensorbuf.internal.Raw;

/**
 * One block of memory, shared by tensors that are not in use at the same time. {@link
 * TensorBuilder#in} makes them, and the block lives until the arena and all of them are closed.
 */
public final class TensorArena extends Resource {
  /**
   * Bytes that some steps of a program need.
   *
   * @param size how many
   * @param alignment a power of two, or 0 for 64
   * @param firstUse the first step that uses them, counted in any way
   * @param lastUse the last one, which is included
   * @param isPersistent whether they are never overlaid, whatever the uses
   */
  public record Request(
      long size, long alignment, long firstUse, long lastUse, boolean isPersistent) {
    /** Refuses a negative size or alignment. */
    public Request {
      Native.size("size", size);
      Native.size("alignment", alignment);
    }

    /** Bytes that others may overlay outside these steps. */
    public static Request of(long size, long firstUse, long lastUse) {
      return new Request(size, 0, firstUse, lastUse, false);
    }

    /** Bytes that are never overlaid, as a variable needs. */
    public static Request persistent(long size) {
      return new Request(size, 0, 0, 0, true);
    }
  }

  /**
   * Where requests would lie.
   *
   * @param offsets where each starts, in bytes
   * @param size the bytes that they span
   */
  public record Plan(List<Long> offsets, long size) {}

  TensorArena(long handle) {
    super(new Ownership(handle));
  }

  /** Places the requests so that no two whose uses meet share a byte, and allocates nothing. */
  public static Plan plan(List<Request> requests) {
    List<Request> fixed = List.copyOf(requests);
    long count = fixed.size();
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment structs = toStructs(scratch, fixed);
      MemorySegment offsets = scratch.allocate(JAVA_LONG, count);
      long size = Native.result((_, out) -> Raw.planArena(structs, count, offsets, out));
      return new Plan(Arrays.stream(offsets.toArray(JAVA_LONG)).boxed().toList(), size);
    }
  }

  /** Plans likewise, and allocates the block, zeroed. */
  public static TensorArena allocate(List<Request> requests) {
    return new TensorArena(allocateHandle(List.copyOf(requests), 0));
  }

  /** The same from {@code allocator}. */
  public static TensorArena allocate(List<Request> requests, Allocator allocator) {
    return new TensorArena(allocator.call(h -> allocateHandle(List.copyOf(requests), h)));
  }

  /** The block's size in bytes. */
  public long size() {
    return call(arena -> Raw.Critical.arenaSize(arena));
  }

  /** Where the bytes of the request at {@code index} start in the block. */
  public long offset(int index) {
    long offset = call(arena -> Raw.Critical.arenaOffset(arena, (long) index));
    if (offset < 0) {
      throw new IndexOutOfBoundsException("the arena has no request " + index);
    }
    return offset;
  }

  private static long allocateHandle(List<Request> requests, long allocator) {
    long count = requests.size();
    return Native.result(
        (scratch, out) -> {
          MemorySegment structs = toStructs(scratch, requests);
          return Raw.newArena(structs, count, allocator, Abi.MEMORY_ZEROED, out);
        });
  }

  private static MemorySegment toStructs(Arena arena, List<Request> requests) {
    MemorySegment structs =
        arena.allocate((long) requests.size() * Abi.ArenaRequest.SIZE, Long.BYTES);
    long at = 0;
    for (Request request : requests) {
      structs.set(JAVA_LONG, at + Abi.ArenaRequest.SIZE_FIELD, request.size);
      structs.set(JAVA_LONG, at + Abi.ArenaRequest.ALIGNMENT, request.alignment);
      structs.set(JAVA_LONG, at + Abi.ArenaRequest.FIRST_USE, request.firstUse);
      structs.set(JAVA_LONG, at + Abi.ArenaRequest.LAST_USE, request.lastUse);
      structs.set(
          JAVA_INT, at + Abi.ArenaRequest.FLAGS, request.isPersistent ? Abi.ARENA_PERSISTENT : 0);
      at += Abi.ArenaRequest.SIZE;
    }
    return structs;
  }
}
