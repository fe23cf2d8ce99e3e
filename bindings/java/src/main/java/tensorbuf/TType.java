package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

/**
 * A tensor whose class names its element type, and whose elements are reached by one coordinate for
 * each axis, whatever the strides. Such access does not make {@link #close} slower.
 *
 * <p>Wrong coordinates throw {@link IndexOutOfBoundsException}, and a wrong number of them {@link
 * IllegalArgumentException}. A closed tensor, a write to a read-only one, and bytes on a device
 * throw {@link IllegalStateException}.
 */
public abstract sealed class TType extends Tensor
    permits TBfloat16,
        TBool,
        TFloat16,
        TFloat32,
        TFloat64,
        TInt8,
        TInt16,
        TInt32,
        TInt64,
        TUint8,
        TUint16 {
  private final RawTensor raw;
  private final int width;

  TType(RawTensor raw, int width) {
    super(raw.spec, raw.ownership);
    this.raw = raw;
    this.width = width;
  }

  @Override
  public final RawTensor asRawTensor() {
    return raw;
  }

  /** An element's bits, sign-extended. */
  final long load(long[] coordinates) {
    long address = addressOf(coordinates);
    ownership.enter();
    try {
      return switch (width) {
        case Byte.BYTES -> Native.MEMORY.get(JAVA_BYTE, address);
        case Short.BYTES -> Native.MEMORY.get(JAVA_SHORT_UNALIGNED, address);
        case Integer.BYTES -> Native.MEMORY.get(JAVA_INT_UNALIGNED, address);
        default -> Native.MEMORY.get(JAVA_LONG_UNALIGNED, address);
      };
    } finally {
      ownership.exit();
    }
  }

  /** Sets an element to the low bits of {@code bits}. */
  final void store(long bits, long[] coordinates) {
    if (isReadOnly()) {
      throw new IllegalStateException("the tensor is read-only; write to a copy()");
    }
    long address = addressOf(coordinates);
    ownership.enter();
    try {
      switch (width) {
        case Byte.BYTES -> Native.MEMORY.set(JAVA_BYTE, address, (byte) bits);
        case Short.BYTES -> Native.MEMORY.set(JAVA_SHORT_UNALIGNED, address, (short) bits);
        case Integer.BYTES -> Native.MEMORY.set(JAVA_INT_UNALIGNED, address, (int) bits);
        default -> Native.MEMORY.set(JAVA_LONG_UNALIGNED, address, bits);
      }
    } finally {
      ownership.exit();
    }
  }

  private long addressOf(long[] coordinates) {
    long offset = spec.elementOffset(coordinates);
    if (spec.address() == 0) {
      throw onDevice(device());
    }
    return spec.address() + offset * width;
  }
}
