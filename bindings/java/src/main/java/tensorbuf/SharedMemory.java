package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.ref.Cleaner;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Cleaners;
import tensorbuf.internal.Native;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Status;

/**
 * A storage as another process can map it, with no copy: a descriptor, which this object owns, and
 * a range. Sending them is up to the caller. Fences and versions do not cross between processes.
 */
public final class SharedMemory implements AutoCloseable {
  /** How to map shared memory. */
  public enum Option {
    /** The storage is read-only, even if the descriptor is not. */
    READ_ONLY(Abi.MEMORY_READ_ONLY),
    /** The storage holds a duplicate of the descriptor, so that it can be exported in turn. */
    KEEP_DESCRIPTOR(Abi.SHARED_KEEP_DESCRIPTOR);

    private final int flag;

    Option(int flag) {
      this.flag = flag;
    }
  }

  private static final MethodHandle CLOSE =
      Native.system(
          Native.IS_WINDOWS ? "CloseHandle" : "close", FunctionDescriptor.of(JAVA_INT, JAVA_LONG));

  private final int descriptor;
  private final long offset;
  private final long size;
  private final Cleaner.Cleanable cleanUp;
  private volatile boolean closed;

  private SharedMemory(int descriptor, long offset, long size) {
    this.descriptor = descriptor;
    this.offset = offset;
    this.size = size;
    this.cleanUp =
        Cleaners.register(
            this, () -> Native.call(() -> (int) CLOSE.invokeExact((long) descriptor)));
  }

  /**
   * A new descriptor for a storage. It reaches the whole root, and is read-only if the storage is.
   *
   * @throws IllegalStateException unless the root is from {@link Storage#allocateShared} or {@link
   *     TensorBuilder#allocateShared}, or was mapped with {@link Option#KEEP_DESCRIPTOR}
   */
  public static SharedMemory export(Storage storage) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment descriptor = scratch.allocate(JAVA_INT);
      MemorySegment offset = scratch.allocate(JAVA_LONG);
      MemorySegment size = scratch.allocate(JAVA_LONG);
      Status.check(storage.reading(h -> Raw.exportSharedStorage(h, descriptor, offset, size)));
      return new SharedMemory(
          descriptor.get(JAVA_INT, 0), offset.get(JAVA_LONG, 0), size.get(JAVA_LONG, 0));
    }
  }

  /**
   * Maps what another process exported. The descriptor stays the caller's, and may be closed at
   * once.
   *
   * @throws IllegalStateException unless it is a memfd that is sealed against shrinking, or on
   *     Windows a file mapping
   * @throws IndexOutOfBoundsException if the range leaves it
   */
  public static Storage map(int descriptor, long offset, long size, Option... options) {
    Native.size("offset", offset);
    Native.size("size", size);
    int flags = Native.flags(options, option -> option.flag);
    return new Storage(
        Native.result((_, out) -> Raw.importSharedStorage(descriptor, offset, size, flags, out)));
  }

  /** The descriptor, which is valid until this object is closed or collected. */
  public int descriptor() {
    if (closed) {
      throw new IllegalStateException("already closed");
    }
    return descriptor;
  }

  /** Where the storage starts in the descriptor's bytes. */
  public long offset() {
    return offset;
  }

  /** The storage's size in bytes. */
  public long size() {
    return size;
  }

  /** Closes the descriptor. Storages stay valid, and closing again does nothing. */
  @Override
  public void close() {
    closed = true;
    cleanUp.clean();
  }
}
