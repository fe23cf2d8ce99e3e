package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Objects;

/** Makes tensors of any type, strides and origin. Get one from {@link Tensor#builder}. */
public final class TensorBuilder {
  private static final MethodHandle FROM_SPEC =
      Native.function("TB_NewTensorFromSpec", ADDRESS, JAVA_LONG, ADDRESS);

  private final DataType type;
  private final Shape shape;
  private long[] strides;
  private String name = "";
  private long alignment;

  TensorBuilder(DataType type, Shape shape) {
    this.type = Objects.requireNonNull(type, "type");
    this.shape = Objects.requireNonNull(shape, "shape");
  }

  /** Sets the strides, in elements, which may be zero or negative. The default is row-major. */
  public TensorBuilder strides(long... strides) {
    if (strides.length != shape.numDimensions()) {
      throw new IllegalArgumentException(strides.length + " strides do not fit shape " + shape);
    }
    this.strides = strides.clone();
    return this;
  }

  /** Sets the name. */
  public TensorBuilder name(String name) {
    this.name = name;
    return this;
  }

  /** Sets the alignment of new memory, a power of two. It is never below 64. */
  public TensorBuilder alignment(long alignment) {
    this.alignment = Native.size("alignment", alignment);
    return this;
  }

  /** A tensor over new, zeroed memory. */
  public RawTensor allocate() {
    return new RawTensor(make(0, 0, 0));
  }

  /** A tensor over new, zeroed memory from {@code allocator}. */
  public RawTensor allocate(Allocator allocator) {
    return new RawTensor(allocator.call(handle -> make(0, 0, handle)));
  }

  /**
   * A tensor over a storage's bytes, with no copy. It keeps them alive.
   *
   * @param byteOffset where element [0, 0, ...] is
   * @throws IndexOutOfBoundsException if an element would lie outside the storage
   */
  public RawTensor over(Storage storage, long byteOffset) {
    Native.size("byteOffset", byteOffset);
    return new RawTensor(storage.call(handle -> make(handle, byteOffset, 0)));
  }

  private long make(long storage, long byteOffset, long allocator) {
    return Native.result(
        (scratch, out) -> {
          MemorySegment spec = describe(scratch);
          if (storage == 0) {
            spec.set(JAVA_LONG, Abi.TensorSpec.ALLOCATOR, allocator);
            spec.set(JAVA_LONG, Abi.TensorSpec.ALIGNMENT, alignment);
            spec.set(JAVA_INT, Abi.TensorSpec.FLAGS, Abi.MEMORY_ZEROED);
          } else {
            spec.set(JAVA_LONG, Abi.TensorSpec.BYTE_OFFSET, byteOffset);
          }
          return (int) FROM_SPEC.invokeExact(spec, storage, out);
        });
  }

  private MemorySegment describe(Arena scratch) {
    MemorySegment spec = Native.sizedStruct(scratch, Abi.TensorSpec.SIZE);
    spec.set(JAVA_INT, Abi.TensorSpec.DTYPE, type.number());
    spec.set(JAVA_INT, Abi.TensorSpec.RANK, shape.numDimensions());
    spec.set(ADDRESS, Abi.TensorSpec.DIMS, scratch.allocateFrom(JAVA_LONG, shape.dims));
    spec.set(ADDRESS, Abi.TensorSpec.NAME, Native.cString(scratch, "name", name));
    if (strides != null) {
      spec.set(ADDRESS, Abi.TensorSpec.STRIDES, scratch.allocateFrom(JAVA_LONG, strides));
    }
    return spec;
  }
}
