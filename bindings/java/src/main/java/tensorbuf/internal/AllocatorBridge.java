package tensorbuf.internal;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import tensorbuf.Allocator;

/** The three C callbacks that serve every Java allocator. Their {@code arg} is its id. */
public final class AllocatorBridge {
  private record Entry(Allocator.Source source, Map<Long, MemorySegment> segments) {}

  public static final AllocatorBridge ALL = new AllocatorBridge();

  private final Map<Long, Entry> entries = new ConcurrentHashMap<>();
  private final AtomicLong lastId = new AtomicLong();
  private final long allocate = upcall("allocate", Abi.AllocatorSpec.ALLOCATE_TYPE);
  private final long deallocate = upcall("deallocate", Abi.AllocatorSpec.DEALLOCATE_TYPE);
  private final long destroy = upcall("destroy", Abi.AllocatorSpec.DESTROY_TYPE);

  private AllocatorBridge() {}

  /** The handle of a new allocator. */
  public long register(String name, Allocator.Source source) {
    long id = lastId.incrementAndGet();
    long handle =
        Native.result(
            (scratch, out) -> {
              MemorySegment spec = Native.sizedStruct(scratch, Abi.AllocatorSpec.SIZE);
              spec.set(ADDRESS, Abi.AllocatorSpec.NAME, Native.cString(scratch, "name", name));
              spec.set(JAVA_LONG, Abi.AllocatorSpec.ALLOCATE, allocate);
              spec.set(JAVA_LONG, Abi.AllocatorSpec.DEALLOCATE, deallocate);
              spec.set(JAVA_LONG, Abi.AllocatorSpec.DESTROY, destroy);
              spec.set(JAVA_LONG, Abi.AllocatorSpec.ARG, id);
              return Raw.newAllocator(spec, 0, out);
            });
    entries.put(id, new Entry(source, new ConcurrentHashMap<>()));
    return handle;
  }

  public int allocate(long size, long alignment, long id, long dataOut, long allocatedBytesOut) {
    try {
      Entry entry = entries.get(id);
      MemorySegment segment = entry.source.allocate(size, alignment);
      try {
        check(segment, size, alignment);
      } catch (IllegalArgumentException unfit) {
        entry.source.deallocate(segment);
        throw unfit;
      }
      if (entry.segments.putIfAbsent(segment.address(), segment) != null) {
        throw new IllegalArgumentException("the segment is already in use");
      }
      Native.MEMORY.set(JAVA_LONG, dataOut, segment.address());
      Native.MEMORY.set(JAVA_LONG, allocatedBytesOut, segment.byteSize());
      return 0;
    } catch (Throwable thrown) {
      return Status.of(thrown);
    }
  }

  public void deallocate(long data, long size, long alignment, long id) {
    Callbacks.runGuarded(
        () -> {
          Entry entry = entries.get(id);
          entry.source.deallocate(entry.segments.remove(data));
        });
  }

  public void destroy(long id) {
    Callbacks.runGuarded(() -> entries.remove(id).source.destroy());
  }

  private static void check(MemorySegment segment, long size, long alignment) {
    Callbacks.requireLendable(segment);
    if (segment.isReadOnly() || segment.byteSize() < size || segment.address() % alignment != 0) {
      throw new IllegalArgumentException(
          "%s is not %d writable bytes at a multiple of %d".formatted(segment, size, alignment));
    }
  }

  private long upcall(String name, FunctionDescriptor descriptor) {
    return Native.upcall(MethodHandles.lookup(), this, name, descriptor).address();
  }
}
