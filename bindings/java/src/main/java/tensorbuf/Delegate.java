package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.TimeoutException;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Blocking;
import tensorbuf.internal.Interruptible;
import tensorbuf.internal.Native;
import tensorbuf.internal.Ownership;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Readiness;
import tensorbuf.internal.Status;

/**
 * A second home for a storage's bytes, such as a buffer on a GPU. The library tracks which side is
 * newer, and copies only when the other is needed. Its storages keep a delegate alive. For one from
 * a plugin, use {@link Handles#adopt}.
 */
public final class Delegate extends Resource {
  /**
   * The Java code behind a delegate, which numbers its buffers from 0 up as it likes. It may be
   * called on any thread, on several at once. What a copy or an allocation throws fails the call
   * that needed it; what the rest throw goes to the uncaught exception handler.
   */
  @FunctionalInterface
  public interface Backend {
    /** The handle of a new buffer of {@code size} bytes, which may be 0. */
    default long allocate(long size) throws Exception {
      throw new UnsupportedOperationException("the delegate cannot allocate");
    }

    /**
     * Copies a buffer to {@code host}, which any thread may use until the copy has ended.
     *
     * @return null if it has ended, or else a fence that tells when, which the package closes
     */
    Fence copyFrom(long bufferHandle, MemorySegment host) throws Exception;

    /** The same, from the read-only {@code host} to a buffer. */
    default Fence copyTo(long bufferHandle, MemorySegment host) throws Exception {
      throw new UnsupportedOperationException("the delegate cannot copy to its buffers");
    }

    /** Gets each bound buffer once, new or existing, after its storage has gone. */
    default void free(long bufferHandle) {}

    /** Runs once, when the delegate is closed and all its storages have gone. */
    default void destroy() {}
  }

  /**
   * Where a tensor is on its device.
   *
   * @param bufferHandle the delegate's number for the buffer
   * @param byteOffset where element [0, 0, ...] is in that buffer
   */
  public record Location(long bufferHandle, long byteOffset) {}

  private interface Check<E extends Exception> {
    void accept(long status) throws E;
  }

  Delegate(long handle) {
    super(new Ownership(handle));
  }

  /** A delegate, whose name shows in descriptions and errors. */
  public static Delegate of(String name, Backend backend) {
    return new Delegate(
        DelegateBridge.ALL.register(name, Objects.requireNonNull(backend, "backend")));
  }

  /** A storage for a new buffer. Its host side is allocated when it is first needed. */
  public Storage allocate(long size) {
    return newStorage(Abi.NO_BUFFER_HANDLE, size, 0);
  }

  /** The same, with the host side from {@code allocator}. */
  public Storage allocate(long size, Allocator allocator) {
    return allocator.query(handle -> newStorage(Abi.NO_BUFFER_HANDLE, size, handle));
  }

  /**
   * A storage for an existing buffer, whose bytes count as the newest. Failure does not free it.
   */
  public Storage adopt(long bufferHandle, long size) {
    return newStorage(Native.size("bufferHandle", bufferHandle), size, 0);
  }

  /** The same, with the host side from {@code allocator}. */
  public Storage adopt(long bufferHandle, long size, Allocator allocator) {
    Native.size("bufferHandle", bufferHandle);
    return allocator.query(handle -> newStorage(bufferHandle, size, handle));
  }

  /**
   * Gives a storage, or a tensor's, a new buffer for the rest of its life. The host's bytes count
   * as the newest.
   *
   * @throws IllegalArgumentException if it has one
   * @throws IllegalStateException if the storage is only part of its root
   */
  public void bind(Memory memory) {
    bindBuffer(memory, Abi.NO_BUFFER_HANDLE);
  }

  /** The same with an existing buffer. */
  public void bind(Memory memory, long bufferHandle) {
    bindBuffer(memory, Native.size("bufferHandle", bufferHandle));
  }

  /**
   * Waits until the device may work on a tensor, and brings its buffer up to date if that needs it.
   * A write makes the host stale. If other threads use the tensor during the work, pass the view
   * from {@link Tensor#attachFence}.
   *
   * @throws IllegalStateException unless the tensor is bound to this delegate
   * @throws java.util.concurrent.CancellationException if the thread is interrupted meanwhile
   */
  public Location waitForDeviceReady(Tensor tensor, Access access) {
    return await(tensor, access, Readiness.NO_TIMEOUT, Status::check);
  }

  /** The same for at most {@code timeout}. A copy that has begun goes on after that. */
  public Location waitForDeviceReady(Tensor tensor, Access access, Duration timeout)
      throws TimeoutException {
    return await(tensor, access, Native.nanos(timeout), Status::checkWait);
  }

  static Optional<Delegate> of(Tensor tensor) {
    long handle = tensor.call(h -> Native.result((_, out) -> Raw.tensorDelegate(h, out)));
    return handle == 0 ? Optional.empty() : Optional.of(new Delegate(handle));
  }

  static OptionalLong bufferHandle(Tensor tensor) {
    long buffer = tensor.call(h -> Raw.Critical.tensorBufferHandle(h));
    return buffer == Abi.NO_BUFFER_HANDLE ? OptionalLong.empty() : OptionalLong.of(buffer);
  }

  private Storage newStorage(long buffer, long size, long allocator) {
    Native.size("size", size);
    return new Storage(
        call(
            h ->
                Native.result(
                    (_, out) -> Raw.newDelegateStorage(h, buffer, size, allocator, 0, out))));
  }

  private void bindBuffer(Memory memory, long buffer) {
    Status.check(call(h -> memory.call(bytes -> Raw.bindDelegate(bytes, h, buffer))));
  }

  // Nothing tells whether the device's side is ready, so a virtual thread always hands this over.
  private <E extends Exception> Location await(
      Tensor tensor, Access access, long nanos, Check<E> check) throws E {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment place = scratch.allocate(JAVA_LONG, 2);
      MemorySegment buffer = Blocking.unscoped(place);
      MemorySegment offset = Blocking.unscoped(place.asSlice(Long.BYTES));
      Interruptible.Slice wait =
          slice ->
              call(
                  h ->
                      tensor.call(
                          t ->
                              Raw.tensorWaitForDeviceReady(
                                  t, h, Readiness.number(access), slice, buffer, offset)));
      check.accept(Interruptible.await(nanos, slice -> Blocking.call(() -> wait.run(slice))));
      return new Location(place.getAtIndex(JAVA_LONG, 0), place.getAtIndex(JAVA_LONG, 1));
    }
  }
}
