package tensorbuf;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Callbacks;
import tensorbuf.internal.Native;

/**
 * A C function that calls one {@link Buffer.Deallocator}. A buffer's deallocator has no argument to
 * tell callers apart, so each needs its own. Native code may keep it past any Java object, and is
 * still inside it when the call ends, so a stub is reused after its call and never freed.
 */
final class DeallocatorStub {
  private static final Map<Long, DeallocatorStub> ALL = new ConcurrentHashMap<>();
  private static final Queue<DeallocatorStub> IDLE = new ConcurrentLinkedQueue<>();

  private final AtomicReference<Buffer.Deallocator> target = new AtomicReference<>();
  private final long address =
      Native.upcall(MethodHandles.lookup(), this, "call", Abi.Buffer.DATA_DEALLOCATOR_TYPE)
          .address();

  private DeallocatorStub() {}

  static long addressFor(Buffer.Deallocator deallocator) {
    DeallocatorStub stub = IDLE.poll();
    if (stub == null) {
      stub = new DeallocatorStub();
      ALL.put(stub.address, stub);
    }
    stub.target.set(deallocator);
    return stub.address;
  }

  static boolean isStub(long address) {
    return ALL.containsKey(address);
  }

  void call(long data, long length) {
    Callbacks.runGuarded(
        () -> {
          Buffer.Deallocator deallocator = target.getAndSet(null);
          if (deallocator != null) {
            IDLE.add(this);
            deallocator.deallocate(MemorySegment.ofAddress(data), length);
          }
        });
  }
}
