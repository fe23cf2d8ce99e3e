package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** The three C callbacks that serve every Java allocator. Their {@code arg} is its id. */
final class AllocatorBridge {
  private record Entry(Allocator.Source source, Map<Long, MemorySegment> segments) {}

  private static final MethodHandle NEW =
      Native.function("TB_NewAllocator", ADDRESS, JAVA_INT, ADDRESS);

  static final AllocatorBridge ALL = new AllocatorBridge();

  private final Map<Long, Entry> entries = new ConcurrentHashMap<>();
  private final AtomicLong lastId = new AtomicLong();
  private final long allocate =
      upcall(
          "allocate",
          FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG));
  private final long deallocate =
      upcall("deallocate", FunctionDescriptor.ofVoid(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG));
  private final long destroy = upcall("destroy", FunctionDescriptor.ofVoid(JAVA_LONG));

  private AllocatorBridge() {}

  /** The handle of a new allocator. */
  long register(String name, Allocator.Source source) {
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
              return (int) NEW.invokeExact(spec, 0, out);
            });
    entries.put(id, new Entry(source, new ConcurrentHashMap<>()));
    return handle;
  }

  int allocate(long size, long alignment, long id, long dataOut, long allocatedBytesOut) {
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

  void deallocate(long data, long size, long alignment, long id) {
    Callbacks.runGuarded(
        () -> {
          Entry entry = entries.get(id);
          entry.source.deallocate(entry.segments.remove(data));
        });
  }

  void destroy(long id) {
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
