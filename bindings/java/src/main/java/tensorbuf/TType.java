package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import java.lang.foreign.MemorySegment;
import tensorbuf.internal.Native;
import tensorbuf.internal.Readiness;
import tensorbuf.internal.Status;

/**
 * A tensor whose class names its element type, and whose elements are reached by one coordinate for
 * each axis, whatever the strides.
 *
 * <p>Each access waits until the host may make it, and the library is told of each write. A
 * quantized tensor gives its integers.
 *
 * <p>Wrong coordinates throw {@link IndexOutOfBoundsException}, and a wrong number of them {@link
 * IllegalArgumentException}. A write to a read-only tensor throws {@link IllegalStateException}, as
 * does one that is closed, sparse, dataless or in device memory.
 */
public abstract sealed class TType extends Tensor
    permits TBool, TFloat64, TFloating, TInt8, TInt16, TInt32, TInt64, TString, TUint8, TUint16 {
  /** A segment makes closing slower by about what this many reads through the library cost. */
  private static final int READS_BEFORE_SEGMENT = 1024;

  private final RawTensor raw;
  private final int width;

  // Threads may race on these: a lost count does no harm, and a record is safely published.
  private int reads;
  private Elements elements;

  /** The bytes that the elements span, and where element [0, 0, ...] is in them. */
  private record Elements(MemorySegment bytes, long origin) {}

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
    long offset = spec.elementOffset(coordinates) * width;
    Elements known = elements;
    return known != null && Readiness.isEverythingReady()
        ? bitsAt(known.bytes, known.origin + offset)
        : loadWhenReady(offset);
  }

  private long bitsAt(MemorySegment bytes, long offset) {
    return switch (width) {
      case Byte.BYTES -> bytes.get(JAVA_BYTE, offset);
      case Short.BYTES -> bytes.get(JAVA_SHORT_UNALIGNED, offset);
      case Integer.BYTES -> bytes.get(JAVA_INT_UNALIGNED, offset);
      default -> bytes.get(JAVA_LONG_UNALIGNED, offset);
    };
  }

  private long loadWhenReady(long offset) {
    long handle = ownership.enter();
    try {
      long origin = spec.peekOrigin(handle);
      origin = origin != 0 ? origin : awaitOrigin(handle, Access.READ);
      if (elements == null && ++reads >= READS_BEFORE_SEGMENT) {
        long before = spec.reach(-1) * width;
        long size = before + (spec.reach(1) + 1) * width;
        elements = new Elements(ownership.expose(origin - before, size, true), before);
      }
      return bitsAt(Native.MEMORY, origin + offset);
    } catch (Throwable e) {
      throw Native.unchecked(e);
    } finally {
      ownership.exit();
    }
  }

  /** Sets an element to the low bits of {@code bits}. */
  final void store(long bits, long[] coordinates) {
    if (isReadOnly()) {
      throw new IllegalStateException("the tensor is read-only; write to a copy()");
    }
    long offset = spec.elementOffset(coordinates) * width;
    long handle = ownership.enter();
    try {
      long address = awaitOrigin(handle, Access.WRITE) + offset;
      switch (width) {
        case Byte.BYTES -> Native.MEMORY.set(JAVA_BYTE, address, (byte) bits);
        case Short.BYTES -> Native.MEMORY.set(JAVA_SHORT_UNALIGNED, address, (short) bits);
        case Integer.BYTES -> Native.MEMORY.set(JAVA_INT_UNALIGNED, address, (int) bits);
        default -> Native.MEMORY.set(JAVA_LONG_UNALIGNED, address, bits);
      }
      Readiness.confirmWrite(handle);
    } catch (Throwable e) {
      throw Native.unchecked(e);
    } finally {
      ownership.exit();
    }
  }

  /** The address of element [0, 0, ...], once the host may use it. */
  private long awaitOrigin(long handle, Access access) throws Throwable {
    requireElementsOnHost();
    long origin;
    do { // Again if another thread announced work between the two calls.
      Status.check(Readiness.await(handle, access, Readiness.NO_TIMEOUT));
      origin = spec.peekOrigin(handle);
    } while (origin == 0);
    return origin;
  }

  private void requireElementsOnHost() {
    if (spec.sparsity() != 0) {
      throw new IllegalStateException("the tensor is sparse; copy() gives the dense one");
    }
    if (spec.allocationType() == AllocationType.NONE.number) {
      throw new IllegalStateException("the tensor is dataless; toBuilder() can allocate it");
    }
    if (spec.allocationType() == AllocationType.DEVICE.number) {
      throw new IllegalStateException("the bytes are on " + device() + ", not on the host");
    }
  }
}
