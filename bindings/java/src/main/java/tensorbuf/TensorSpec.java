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
  private static final MethodHandle GET = Native.critical("TB_GetTensorSpec", JAVA_LONG, ADDRESS);

  /** Describes a handle that no other thread has seen. */
  static TensorSpec of(long handle) {
    MemorySegment spec = Native.sizedStruct(Abi.TensorSpec.SIZE);
    Status.check(Native.call(() -> (int) GET.invokeExact(handle, spec)));
    int rank = spec.get(JAVA_INT, Abi.TensorSpec.RANK);
    return new TensorSpec(
        spec.get(JAVA_INT, Abi.TensorSpec.DTYPE),
        new Shape(Native.longs(spec.get(JAVA_LONG, Abi.TensorSpec.DIMS), rank)),
        Native.longs(spec.get(JAVA_LONG, Abi.TensorSpec.STRIDES), rank),
        spec.get(JAVA_LONG, Abi.TensorSpec.BYTE_OFFSET),
        (spec.get(JAVA_INT, Abi.TensorSpec.FLAGS) & Abi.MEMORY_READ_ONLY) != 0,
        spec.get(JAVA_INT, Abi.TensorSpec.IS_CONTIGUOUS) != 0,
        spec.get(JAVA_LONG, Abi.TensorSpec.DATA),
        spec.get(JAVA_LONG, Abi.TensorSpec.ELEMENT_COUNT),
        spec.get(JAVA_LONG, Abi.TensorSpec.BYTE_SIZE),
        spec.get(JAVA_INT, Abi.TensorSpec.DEVICE_TYPE),
        spec.get(JAVA_INT, Abi.TensorSpec.DEVICE_ID),
        spec.get(JAVA_INT, Abi.TensorSpec.ALLOCATION_TYPE));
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
}
