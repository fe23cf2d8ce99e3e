package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Loans;
import tensorbuf.internal.Native;
import tensorbuf.internal.Ownership;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Status;

/** Reference-counted bytes that never move: allocated, wrapped, mapped or a delegate's. */
public final class Storage extends Memory {

  Storage(long handle) {
    super(new Ownership(handle));
  }

  /** New, zeroed bytes at a multiple of 64. */
  public static Storage allocate(long size) {
    return allocate(size, 0);
  }

  /** New, zeroed bytes at a multiple of 64 and of {@code alignment}, a power of two. */
  public static Storage allocate(long size, long alignment) {
    return new Storage(allocateHandle(size, alignment, 0, Abi.MEMORY_ZEROED));
  }

  /** The same from {@code allocator}. */
  public static Storage allocate(long size, long alignment, Allocator allocator) {
    return new Storage(
        allocator.call(handle -> allocateHandle(size, alignment, handle, Abi.MEMORY_ZEROED)));
  }

  /** New, zeroed bytes that {@link SharedMemory#export} can pass to other processes. */
  public static Storage allocateShared(long size) {
    return new Storage(allocateHandle(size, 0, 0, Abi.MEMORY_SHARED));
  }

  /**
   * Wraps native memory with no copy, read-only if the segment is, and keeps the segment reachable.
   * For a direct buffer, pass {@code MemorySegment.ofBuffer(buffer)}.
   *
   * @throws IllegalArgumentException if the segment is on the heap, or its arena can be closed
   */
  public static Storage wrap(MemorySegment segment) {
    return wrap(segment, () -> {});
  }

  /**
   * The same, with a deallocator. After success it runs once, on the thread that lets go last;
   * after failure, never. What it throws goes to that thread's uncaught exception handler.
   */
  public static Storage wrap(MemorySegment segment, Runnable deallocator) {
    Objects.requireNonNull(deallocator, "deallocator");
    return new Storage(Loans.ALL.lend(segment, deallocator, id -> wrapHandle(segment, id)));
  }

  /** Maps a whole file, read-only. */
  public static Storage map(Path file) throws IOException {
    return map(file, 0, -1);
  }

  /** Maps {@code size} bytes of a file, read-only; -1 means up to the end. */
  public static Storage map(Path file, long offset, long size) throws IOException {
    return new Storage(
        Status.open(file, (path, out) -> Raw.mapStorage(path, offset, size, 0, out)));
  }

  /** A storage for part of these bytes, which keeps them alive. */
  public Storage slice(long offset, long size) {
    Objects.checkFromIndexSize(offset, size, size());
    return new Storage(
        derive((handle, out) -> Raw.Critical.sliceStorage(handle, offset, size, out)));
  }

  /** A new reference to the storage that this was cut from, however deep; otherwise to itself. */
  public Storage root() {
    return new Storage(derive((handle, out) -> Raw.Critical.storageRoot(handle, out)));
  }

  /** The same storage for another owner, who closes it separately. */
  public Storage retain() {
    return new Storage(retainHandle());
  }

  /** Like {@link #retain}, but read-only. */
  public Storage retainReadOnly() {
    return new Storage(retainReadOnlyHandle());
  }

  /** The size in bytes. */
  public long size() {
    return call(handle -> Raw.storageSize(handle));
  }

  @Override
  public MemorySegment data() {
    try (RawTensor bytes = asTensor()) {
      return ownership.expose(bytes.readyAddress(), bytes.numBytes(), bytes.isReadOnly());
    }
  }

  /** Where this storage starts in its root, in bytes. */
  public long rootOffset() {
    return info().get(JAVA_LONG, Abi.StorageInfo.ROOT_OFFSET);
  }

  /** Whether the library allocated the root, rather than wrapped or mapped it. */
  public boolean ownsMemory() {
    return info().get(JAVA_INT, Abi.StorageInfo.OWNS_MEMORY) != 0;
  }

  /** What the allocator really set aside for the root, if that is known. */
  public OptionalLong allocatedBytes() {
    long bytes = info().get(JAVA_LONG, Abi.StorageInfo.ALLOCATED_BYTES);
    return bytes < 0 ? OptionalLong.empty() : OptionalLong.of(bytes);
  }

  /** "default", "shared" or an {@link Allocator}'s name, if the library allocated the root. */
  public Optional<String> allocatorName() {
    return Optional.ofNullable(
        query(_ -> Native.text(info().get(JAVA_LONG, Abi.StorageInfo.ALLOCATOR_NAME))));
  }

  /** Whether {@link SharedMemory#export} can pass the storage to another process. */
  public boolean isShared() {
    return (info().get(JAVA_INT, Abi.StorageInfo.FLAGS) & Abi.MEMORY_SHARED) != 0;
  }

  @Override
  public boolean isReadOnly() {
    return (info().get(JAVA_INT, Abi.StorageInfo.FLAGS) & Abi.MEMORY_READ_ONLY) != 0;
  }

  @Override
  public Device device() {
    MemorySegment info = info();
    return new Device(
        info.get(JAVA_INT, Abi.StorageInfo.DEVICE_TYPE),
        info.get(JAVA_INT, Abi.StorageInfo.DEVICE_ID));
  }

  @Override
  public AllocationType allocationType() {
    return AllocationType.forNumber(info().get(JAVA_INT, Abi.StorageInfo.ALLOCATION_TYPE));
  }

  @Override
  long reading(HandleCall call) {
    return call(
        handle -> {
          if (Raw.Critical.storageData(handle) == 0) {
            try (RawTensor bytes = asTensor()) {
              bytes.reading(_ -> 0);
            }
          }
          return call.run(handle);
        });
  }

  /** The library waits only for tensors. */
  private RawTensor asTensor() {
    return Tensor.builder(DataType.UINT8, Shape.of(size())).over(this, 0);
  }

  private MemorySegment info() {
    MemorySegment info = Native.sizedStruct(Abi.StorageInfo.SIZE);
    Status.check(call(handle -> Raw.Critical.getStorageInfo(handle, info)));
    return info;
  }

  private static long allocateHandle(long size, long alignment, long allocator, int flags) {
    Native.size("size", size);
    Native.size("alignment", alignment);
    return Native.result((_, out) -> Raw.allocateStorage(size, alignment, allocator, flags, out));
  }

  private static long wrapHandle(MemorySegment segment, long loan) {
    MemorySegment giveBack = Loans.ALL.deallocator;
    long size = segment.byteSize();
    return Native.result(
        (_, out) ->
            Raw.newStorage(
                segment, size, giveBack, MemorySegment.ofAddress(loan), flagsOf(segment), out));
  }
}
