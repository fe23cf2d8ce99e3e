package tensorbuf;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import tensorbuf.internal.Native;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Readiness;
import tensorbuf.internal.Status;

/**
 * Copies into and out of tensors. The library's calls may block or run a delegate, so they cannot
 * reach into the Java heap: Java copies plain bytes itself, and stages the rest.
 */
final class Transfers {

  private Transfers() {}

  static void copy(Tensor target, Tensor source, CopyOptions options) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment struct = options.toStruct(scratch);
      Status.check(
          source.reading(
              from ->
                  target.using(
                      Access.OVERWRITE, to -> Raw.copyTensorWithOptions(to, from, struct))));
    }
  }

  /** Refuses a Java array in which the type's elements would turn into other numbers. */
  static void checkArray(Tensor tensor, MemorySegment segment) {
    DataType type = tensor.dataType();
    Object array = segment.heapBase().orElse(null);
    boolean fits =
        switch (array) {
          case float[] _ -> type == DataType.FLOAT32 || type == DataType.COMPLEX64;
          case double[] _ -> type == DataType.FLOAT64 || type == DataType.COMPLEX128;
          case long[] _ -> type == DataType.INT64 || type == DataType.UINT64;
          case int[] _ -> type == DataType.INT32 || type == DataType.UINT32;
          case short[] _, char[] _ -> type.bits() == Short.SIZE;
          case null, default -> true;
        };
    // One that is too long gets the library's error.
    if (!fits && segment.byteSize() <= tensor.numBytes()) {
      throw new IllegalArgumentException(
          "a Java %s does not hold %s elements; cast() or bitcast() the tensor, or use a byte[]"
              .formatted(array.getClass().getSimpleName(), type));
    }
  }

  static void read(Tensor tensor, MemorySegment to) {
    if (to.isReadOnly()) {
      throw new IllegalArgumentException("cannot read into a read-only segment");
    }
    long size = to.byteSize();
    Status.check(
        tensor.reading(
            handle -> {
              if (to.isNative()) {
                return Raw.tensorRead(handle, to, size);
              }
              return isPlain(tensor, size) && readDirectly(handle, to) ? 0 : readStaged(handle, to);
            }));
  }

  static void write(Tensor tensor, MemorySegment from) {
    long size = from.byteSize();
    boolean whole = size == tensor.numBytes();
    Status.check(
        tensor.using(
            whole ? Access.OVERWRITE : Access.WRITE,
            handle -> {
              if (from.isNative()) {
                return Raw.tensorWrite(handle, from, size);
              }
              if (!isPlain(tensor, size) || Readiness.peek(handle, Access.WRITE) == 0) {
                return writeStaged(handle, from);
              }
              long address = Readiness.address(handle, Access.WRITE);
              MemorySegment.copy(from, 0, Native.MEMORY, address, size);
              Readiness.confirmWrite(handle);
              return 0;
            }));
  }

  /** Whether that is all of the tensor, and its last byte holds no neighbour's bits. */
  private static boolean isPlain(Tensor tensor, long size) {
    DataType type = tensor.dataType();
    return size == tensor.numBytes()
        && (type.blockLength() > 1 || tensor.size() * type.bits() % Byte.SIZE == 0);
  }

  /** Whether the bytes were there, and no other work on them began during the copy. */
  private static boolean readDirectly(long tensor, MemorySegment to) throws Throwable {
    long version = Raw.Critical.tensorVersion(tensor);
    long address = Readiness.peek(tensor, Access.READ);
    if (address == 0) {
      return false;
    }
    MemorySegment.copy(Native.MEMORY, address, to, 0, to.byteSize());
    VarHandle.acquireFence();
    return Readiness.peek(tensor, Access.READ) != 0
        && Raw.Critical.tensorVersion(tensor) == version;
  }

  private static long readStaged(long tensor, MemorySegment to) throws Throwable {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment staged = scratch.allocate(to.byteSize(), Long.BYTES);
      Status.check(Raw.tensorRead(tensor, staged, staged.byteSize()));
      to.copyFrom(staged);
      return 0;
    }
  }

  private static long writeStaged(long tensor, MemorySegment from) throws Throwable {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment staged = scratch.allocate(from.byteSize(), Long.BYTES).copyFrom(from);
      return Raw.tensorWrite(tensor, staged, staged.byteSize());
    }
  }
}
