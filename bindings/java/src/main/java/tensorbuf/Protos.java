package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import tensorbuf.internal.Native;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Status;

/**
 * TensorFlow's protocol buffers, as the bytes that {@code parseFrom} takes and {@code toByteArray}
 * gives. A type that TensorFlow lacks throws {@link UnsupportedOperationException}.
 */
public final class Protos {
  private static final long DEFAULT_LIMIT = 0;

  private Protos() {}

  /** The {@code AllocationDescription} of a storage, or of a tensor's. */
  public static byte[] allocationDescription(Memory memory) {
    return Buffer.bytesFrom(out -> memory.call(h -> Raw.fillAllocationDescription(h, out)));
  }

  /** The {@code TensorDescription}: type, shape and allocation. */
  public static byte[] tensorDescription(Tensor tensor) {
    return Buffer.bytesFrom(out -> tensor.call(h -> Raw.fillTensorDescription(h, out)));
  }

  /**
   * A {@code TensorProto} with the values.
   *
   * @throws IllegalStateException if the tensor is quantized
   * @throws IndexOutOfBoundsException if the proto would take 2 GiB or more
   */
  public static byte[] toTensorProto(Tensor tensor) {
    return Buffer.bytesFrom(out -> tensor.reading(h -> Raw.toTensorProto(h, out)));
  }

  /**
   * A new tensor with a {@code TensorProto}'s values. A proto may leave out up to 256 MiB of them,
   * which then repeat its last one.
   *
   * @throws java.io.UncheckedIOException if the proto is damaged, inconsistent or over that limit
   */
  public static RawTensor fromTensorProto(byte[] proto) {
    return parse(proto, DEFAULT_LIMIT);
  }

  /** The same with another limit. */
  public static RawTensor fromTensorProto(byte[] proto, long maxImpliedBytes) {
    return parse(proto, Native.positive("maxImpliedBytes", maxImpliedBytes));
  }

  private static RawTensor parse(byte[] proto, long limit) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment bytes = scratch.allocateFrom(JAVA_BYTE, proto);
      MemorySegment out = scratch.allocate(JAVA_LONG);
      Status.checkLoad(Raw.fromTensorProto(bytes, bytes.byteSize(), limit, out));
      return new RawTensor(out.get(JAVA_LONG, 0));
    }
  }
}
