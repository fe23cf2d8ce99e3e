package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/** A copy of what TB_GetTensorSpec tells, which never changes. */
record TensorSpec(
    int dtype,
    Shape shape,
    long[] strides,
    long byteOffset,
    boolean readOnly,
    boolean contiguous,
    long address,
    long elementCount,
    long byteSize,
    int deviceType,
    int deviceId,
    int allocationType) {
  // The size and the offsets of TB_TensorSpec.
  static final int SIZE = 112;
  static final int DTYPE = 8;
  static final int RANK = 12;
  static final int DIMS = 16;
  static final int STRIDES = 24;
  static final int NAME = 32;
  static final int BYTE_OFFSET = 40;
  static final int ALLOCATOR = 48;
  static final int ALIGNMENT = 56;
  static final int FLAGS = 64;
  private static final int IS_CONTIGUOUS = 68;
  private static final int DATA = 72;
  private static final int ELEMENT_COUNT = 80;
  private static final int BYTE_SIZE = 88;
  private static final int DEVICE_TYPE = 96;
  private static final int DEVICE_ID = 100;
  private static final int ALLOCATION_TYPE = 104;

  private static final MethodHandle GET = Native.critical("TB_GetTensorSpec", JAVA_LONG, ADDRESS);

  /** Describes a handle that no other thread has seen. */
  static TensorSpec of(long handle) {
    MemorySegment spec = Native.sizedStruct(SIZE);
    Status.check(Native.call(() -> (int) GET.invokeExact(handle, spec)));
    int rank = spec.get(JAVA_INT, RANK);
    return new TensorSpec(
        spec.get(JAVA_INT, DTYPE),
        new Shape(longs(spec.get(JAVA_LONG, DIMS), rank)),
        longs(spec.get(JAVA_LONG, STRIDES), rank),
        spec.get(JAVA_LONG, BYTE_OFFSET),
        (spec.get(JAVA_INT, FLAGS) & Memory.READ_ONLY) != 0,
        spec.get(JAVA_INT, IS_CONTIGUOUS) != 0,
        spec.get(JAVA_LONG, DATA),
        spec.get(JAVA_LONG, ELEMENT_COUNT),
        spec.get(JAVA_LONG, BYTE_SIZE),
        spec.get(JAVA_INT, DEVICE_TYPE),
        spec.get(JAVA_INT, DEVICE_ID),
        spec.get(JAVA_INT, ALLOCATION_TYPE));
  }

  /** How many elements lie between the first one and the one at {@code coordinates}. */
  long elementOffset(long[] coordinates) {
    long[] dims = shape.dims;
    if (coordinates.length != dims.length) {
      throw new IllegalArgumentException(
          "shape " + shape + " takes " + dims.length + " coordinates, not " + coordinates.length);
    }
    long offset = 0;
    for (int axis = 0; axis < dims.length; axis++) {
      long index = coordinates[axis];
      if (index < 0 || index >= dims[axis]) {
        throw new IndexOutOfBoundsException(
            Arrays.toString(coordinates) + " is outside shape " + shape);
      }
      offset += index * strides[axis];
    }
    return offset;
  }

  private static long[] longs(long address, int count) {
    long[] values = new long[count];
    for (int i = 0; i < count; i++) {
      values[i] = Native.MEMORY.get(JAVA_LONG, address + (long) i * Long.BYTES);
    }
    return values;
  }
}
