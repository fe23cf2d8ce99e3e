package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Native;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Readiness;
import tensorbuf.internal.Status;

/**
 * A copy of the part of TB_GetTensorSpec that never changes. {@code quantization} and {@code
 * sparsity} are addresses, or 0, and are valid as long as the handle is.
 */
record TensorSpec(
    int dtype,
    Shape shape,
    Shape signature,
    long[] strides,
    long byteOffset,
    int flags,
    boolean contiguous,
    long elementCount,
    long byteSize,
    int deviceType,
    int deviceId,
    int allocationType,
    long quantization,
    long sparsity,
    long stringCapacity) {

  /** Describes a handle that no other thread has seen. */
  static TensorSpec of(long handle) {
    MemorySegment spec = describe(handle);
    int rank = spec.get(JAVA_INT, Abi.TensorSpec.RANK);
    Shape shape = new Shape(Native.longs(spec.get(JAVA_LONG, Abi.TensorSpec.DIMS), rank));
    return new TensorSpec(
        spec.get(JAVA_INT, Abi.TensorSpec.DTYPE),
        shape,
        signature(spec, shape),
        Native.longs(spec.get(JAVA_LONG, Abi.TensorSpec.STRIDES), rank),
        spec.get(JAVA_LONG, Abi.TensorSpec.BYTE_OFFSET),
        spec.get(JAVA_INT, Abi.TensorSpec.FLAGS),
        spec.get(JAVA_INT, Abi.TensorSpec.IS_CONTIGUOUS) != 0,
        spec.get(JAVA_LONG, Abi.TensorSpec.ELEMENT_COUNT),
        spec.get(JAVA_LONG, Abi.TensorSpec.BYTE_SIZE),
        spec.get(JAVA_INT, Abi.TensorSpec.DEVICE_TYPE),
        spec.get(JAVA_INT, Abi.TensorSpec.DEVICE_ID),
        spec.get(JAVA_INT, Abi.TensorSpec.ALLOCATION_TYPE),
        spec.get(JAVA_LONG, Abi.TensorSpec.QUANTIZATION),
        spec.get(JAVA_LONG, Abi.TensorSpec.SPARSITY),
        spec.get(JAVA_LONG, Abi.TensorSpec.STRING_CAPACITY));
  }

  /** The address of element [0, 0, ...] if the host may read it now, and otherwise 0. */
  long peekOrigin(long handle) throws Throwable {
    return contiguous
        ? Readiness.peek(handle, Access.READ)
        : describe(handle).get(JAVA_LONG, Abi.TensorSpec.DATA);
  }

  boolean has(int flag) {
    return (flags & flag) != 0;
  }

  /** How many elements lie between the first one and the one at {@code coordinates}. */
  long elementOffset(long[] coordinates) {
    long offset = 0;
    checkRank(coordinates);
    // Spelt out, so that the compiler need not allocate the usual callers' arrays.
    if (coordinates.length == 1) {
      return checked(coordinates[0], 0) * strides[0];
    }
    if (coordinates.length == 2) {
      return checked(coordinates[0], 0) * strides[0] + checked(coordinates[1], 1) * strides[1];
    }
    for (int axis = 0; axis < coordinates.length; axis++) {
      offset += checked(coordinates[axis], axis) * strides[axis];
    }
    return offset;
  }

  /** How far the elements reach from the first: upward for 1, and downward for -1. */
  long reach(int direction) {
    long reach = 0;
    for (int axis = 0; axis < strides.length; axis++) {
      reach += (shape.dims()[axis] - 1) * Math.max(0, direction * strides[axis]);
    }
    return reach;
  }

  /** How many elements come before the one at {@code coordinates}, in row-major order. */
  long rowMajorIndex(long[] coordinates) {
    long index = 0;
    for (int axis = 0, rank = checkRank(coordinates); axis < rank; axis++) {
      index = index * shape.dims()[axis] + checked(coordinates[axis], axis);
    }
    return index;
  }

  private int checkRank(long[] coordinates) {
    int rank = strides.length;
    if (coordinates.length != rank) {
      throw new IllegalArgumentException(
          "shape " + shape + " takes " + rank + " coordinates, not " + coordinates.length);
    }
    return rank;
  }

  private long checked(long index, int axis) {
    if (index < 0 || index >= shape.dims()[axis]) {
      throw new IndexOutOfBoundsException(
          "coordinate " + index + " of axis " + axis + " is outside shape " + shape);
    }
    return index;
  }

  private static MemorySegment describe(long handle) {
    MemorySegment spec = Native.sizedStruct(Abi.TensorSpec.SIZE);
    Status.check(Raw.Critical.getTensorSpec(handle, spec));
    return spec;
  }

  private static Shape signature(MemorySegment spec, Shape shape) {
    if ((spec.get(JAVA_INT, Abi.TensorSpec.FLAGS) & Abi.TENSOR_UNKNOWN_RANK) != 0) {
      return Shape.unknown();
    }
    long dims = spec.get(JAVA_LONG, Abi.TensorSpec.SIGNATURE);
    return dims == 0 ? shape : new Shape(Native.longs(dims, shape.numDimensions()));
  }
}
