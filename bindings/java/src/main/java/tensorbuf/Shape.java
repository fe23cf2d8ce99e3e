package tensorbuf;

import java.util.Arrays;

/** The sizes of a tensor's axes. An immutable value. */
public final class Shape {
  /** A dimension that {@link Tensor#reshape} works out. No tensor has one. */
  public static final long UNKNOWN_SIZE = -1;

  /** Never changed, and never handed to callers. */
  final long[] dims;

  Shape(long[] dims) {
    this.dims = dims;
  }

  /** A shape with these dimensions, each at least 0 or {@link #UNKNOWN_SIZE}. */
  public static Shape of(long... dims) {
    Shape shape = new Shape(dims.clone());
    for (long dim : shape.dims) {
      if (dim < UNKNOWN_SIZE) {
        throw new IllegalArgumentException("shape " + shape + " has a negative dimension");
      }
    }
    return shape;
  }

  /** The shape of rank 0, which has one element. */
  public static Shape scalar() {
    return of();
  }

  /** The rank. */
  public int numDimensions() {
    return dims.length;
  }

  /** The size of an axis; a negative axis counts from the end. */
  public long get(int axis) {
    if (axis < -dims.length || axis >= dims.length) {
      throw new IndexOutOfBoundsException("shape " + this + " has no axis " + axis);
    }
    return dims[axis < 0 ? axis + dims.length : axis];
  }

  /**
   * The number of elements, or {@link #UNKNOWN_SIZE} if a dimension is unknown.
   *
   * @throws ArithmeticException if it does not fit a {@code long}
   */
  public long size() {
    if (hasUnknownDimension()) {
      return UNKNOWN_SIZE;
    }
    return has(0) ? 0 : Arrays.stream(dims).reduce(1, Math::multiplyExact);
  }

  /** Whether some dimension is {@link #UNKNOWN_SIZE}. */
  public boolean hasUnknownDimension() {
    return has(UNKNOWN_SIZE);
  }

  /** A copy of the dimensions. */
  public long[] asArray() {
    return dims.clone();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Shape shape && Arrays.equals(dims, shape.dims);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(dims);
  }

  @Override
  public String toString() {
    return Arrays.toString(dims);
  }

  private boolean has(long size) {
    return Arrays.stream(dims).anyMatch(dim -> dim == size);
  }
}
