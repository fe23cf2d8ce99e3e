package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Blocking;
import tensorbuf.internal.Callbacks;
import tensorbuf.internal.Native;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Status;

/** The five C callbacks that serve every Java delegate. Their {@code arg} is its id. */
final class DelegateBridge {
  private interface Copy {
    Fence start(Delegate.Backend backend, long bufferHandle, MemorySegment host) throws Exception;
  }

  static final DelegateBridge ALL = new DelegateBridge();

  private final Map<Long, Delegate.Backend> backends = new ConcurrentHashMap<>();
  private final AtomicLong lastId = new AtomicLong();
  private final long allocate = upcall("allocate", Abi.DelegateSpec.ALLOCATE_TYPE);
  private final long copyFrom = upcall("copyFrom", Abi.DelegateSpec.COPY_FROM_TYPE);
  private final long copyTo = upcall("copyTo", Abi.DelegateSpec.COPY_TO_TYPE);
  private final long free = upcall("free", Abi.DelegateSpec.FREE_BUFFER_TYPE);
  private final long destroy = upcall("destroy", Abi.DelegateSpec.DESTROY_TYPE);

  private DelegateBridge() {}

  /** The handle of a new delegate. */
  long register(String name, Delegate.Backend backend) {
    long id = lastId.incrementAndGet();
    long handle =
        Native.result(
            (scratch, out) -> {
              MemorySegment spec = Native.sizedStruct(scratch, Abi.DelegateSpec.SIZE);
              spec.set(ADDRESS, Abi.DelegateSpec.NAME, Native.cString(scratch, "name", name));
              spec.set(JAVA_LONG, Abi.DelegateSpec.ALLOCATE, allocate);
              spec.set(JAVA_LONG, Abi.DelegateSpec.COPY_FROM, copyFrom);
              spec.set(JAVA_LONG, Abi.DelegateSpec.COPY_TO, copyTo);
              spec.set(JAVA_LONG, Abi.DelegateSpec.FREE_BUFFER, free);
              spec.set(JAVA_LONG, Abi.DelegateSpec.DESTROY, destroy);
              spec.set(JAVA_LONG, Abi.DelegateSpec.ARG, id);
              return Raw.newDelegate(spec, 0, out);
            });
    backends.put(id, backend);
    return handle;
  }

  int allocate(long size, long id, long bufferOut) {
    try {
      Native.MEMORY.set(JAVA_LONG, bufferOut, backends.get(id).allocate(size));
      return 0;
    } catch (Throwable thrown) {
      return Status.of(thrown);
    }
  }

  int copyFrom(long request, long id) {
    return copy(request, id, false, Delegate.Backend::copyFrom);
  }

  int copyTo(long request, long id) {
    return copy(request, id, true, Delegate.Backend::copyTo);
  }

  void free(long buffer, long id) {
    Callbacks.runGuarded(() -> backends.get(id).free(buffer));
  }

  void destroy(long id) {
    Callbacks.runGuarded(() -> backends.remove(id).destroy());
  }

  /** Lends the host's bytes through a reference of their own, which ends when the copy does. */
  private int copy(long address, long id, boolean readOnly, Copy copy) {
    Storage loan = null;
    try {
      MemorySegment request = Native.MEMORY.asSlice(address, Abi.DelegateCopy.SIZE);
      loan = Handles.retain(request.get(JAVA_LONG, Abi.DelegateCopy.STORAGE), Storage.class);
      MemorySegment host =
          loan.ownership.expose(
              request.get(JAVA_LONG, Abi.DelegateCopy.HOST),
              request.get(JAVA_LONG, Abi.DelegateCopy.SIZE_FIELD),
              readOnly);
      long buffer = request.get(JAVA_LONG, Abi.DelegateCopy.BUFFER_HANDLE);
      try (Fence work = copy.start(backends.get(id), buffer, host)) {
        if (work != null) {
          endAfter(work, loan);
          loan = null;
          request.set(JAVA_LONG, Abi.DelegateCopy.PENDING, work.retainHandle());
        }
      }
      return 0;
    } catch (Throwable thrown) {
      return Status.of(thrown);
    } finally {
      if (loan != null) {
        end(loan);
      }
    }
  }

  // Not on the watcher's thread: the last reference runs the backend's code.
  private static void endAfter(Fence work, Storage loan) {
    work.whenDone().thenRunAsync(() -> end(loan), Blocking.THREADS);
  }

  /** If native code or a channel still uses the bytes, that is reported, and a cleaner ends it. */
  private static void end(Storage loan) {
    Callbacks.runGuarded(loan::close);
  }

  private long upcall(String name, FunctionDescriptor descriptor) {
    return Native.upcall(MethodHandles.lookup(), this, name, descriptor).address();
  }
}
