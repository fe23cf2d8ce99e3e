package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Raw;

/**
 * The sizes of a tensor's axes. In a signature, some of them or even their number may be unknown.
 * An immutable value.
 */
public final class Shape {
  /** A dimension that a signature leaves open, or that {@link Tensor#reshape} works out. */
  public static final long UNKNOWN_SIZE = -1;

  private static final Shape UNKNOWN = new Shape(null);

  /** Null if the rank is unknown. */
  private final long[] dims;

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

  /** The shape of which not even the rank is known. */
  public static Shape unknown() {
    return UNKNOWN;
  }

  /** Whether this is {@link #unknown}. */
  public boolean isUnknown() {
    return dims == null;
  }

  /** The rank, or -1 if that is unknown. */
  public int numDimensions() {
    return isUnknown() ? Abi.UNKNOWN_RANK : dims.length;
  }

  /** Whether some shape fits both this one and {@code other}. */
  public boolean isCompatibleWith(Shape other) {
    MemorySegment first = onHeap();
    MemorySegment second = other.onHeap();
    int firstRank = numDimensions();
    int secondRank = other.numDimensions();
    return Raw.Critical.shapesAreCompatible(first, firstRank, second, secondRank) == 1;
  }

  /** The size of an axis; a negative axis counts from the end. */
  public long get(int axis) {
    if (isUnknown()) {
      return UNKNOWN_SIZE;
    }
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

  /** Whether some dimension, or the rank, is unknown. */
  public boolean hasUnknownDimension() {
    return isUnknown() || has(UNKNOWN_SIZE);
  }

  /** A copy of the dimensions, or null if the rank is unknown. */
  public long[] asArray() {
    return isUnknown() ? null : dims.clone();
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
    return isUnknown() ? "<unknown>" : Arrays.toString(dims);
  }

  /** The dimensions, which are never changed and never handed to callers. */
  long[] dims() {
    if (isUnknown()) {
      throw new IllegalArgumentException("the shape's rank is unknown");
    }
    return dims;
  }

  MemorySegment toNative(Arena arena) {
    return arena.allocateFrom(JAVA_LONG, dims());
  }

  private MemorySegment onHeap() {
    return isUnknown() ? MemorySegment.NULL : MemorySegment.ofArray(dims);
  }

  private boolean has(long size) {
    return Arrays.stream(dims).anyMatch(dim -> dim == size);
  }
}
