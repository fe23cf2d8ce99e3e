package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Native;
import tensorbuf.internal.Raw;

/**
 * Makes tensors of any description and origin. Get one from {@link Tensor#builder} or {@link
 * Tensor#toBuilder}.
 */
public final class TensorBuilder {

  private interface SpecCall {
    int run(MemorySegment spec, MemorySegment out) throws Throwable;
  }

  private final DataType type;
  private final Shape shape;
  private long[] strides;
  private String name = "";
  private long alignment;
  private int flags;
  private Shape signature;
  private Quantization quantization;
  private Sparsity sparsity;
  private long stringCapacity;

  TensorBuilder(DataType type, Shape shape) {
    this.type = Objects.requireNonNull(type, "type");
    this.shape = Objects.requireNonNull(shape, "shape");
    this.signature = shape;
  }

  TensorBuilder(Tensor like) {
    this(like.dataType(), like.shape());
    name = like.name();
    flags = like.isVariable() ? Abi.TENSOR_VARIABLE : 0;
    signature = like.signature();
    quantization = like.quantization().orElse(null);
    stringCapacity = like.spec.stringCapacity();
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

  /** Sets what {@link Tensor#resize} may change. By default every dimension is fixed. */
  public TensorBuilder signature(Shape signature) {
    if (!signature.isUnknown() && signature.numDimensions() != shape.numDimensions()) {
      throw new IllegalArgumentException("signature " + signature + " does not fit shape " + shape);
    }
    this.signature = signature;
    return this;
  }

  /** Makes the tensor state that lasts between runs. */
  public TensorBuilder variable() {
    flags |= Abi.TENSOR_VARIABLE;
    return this;
  }

  /** Sets what the integers stand for. */
  public TensorBuilder quantization(Quantization quantization) {
    this.quantization = Objects.requireNonNull(quantization, "quantization");
    return this;
  }

  /** Makes the tensor sparse: its memory then holds only the stored values. */
  public TensorBuilder sparsity(Sparsity sparsity) {
    this.sparsity = Objects.requireNonNull(sparsity, "sparsity");
    return this;
  }

  /** Sets the room for all the bytes of a {@link DataType#STRING} tensor's strings. */
  public TensorBuilder stringCapacity(long bytes) {
    this.stringCapacity = Native.size("stringCapacity", bytes);
    return this;
  }

  /** Sets the alignment of new memory, a power of two. It is never below 64. */
  public TensorBuilder alignment(long alignment) {
    this.alignment = Native.size("alignment", alignment);
    return this;
  }

  /** A tensor of zeros in new memory. A quantized one holds its zero points. */
  public RawTensor allocate() {
    return allocate(0, Abi.MEMORY_ZEROED);
  }

  /** The same in memory from {@code allocator}. */
  public RawTensor allocate(Allocator allocator) {
    return allocator.query(handle -> allocate(handle, Abi.MEMORY_ZEROED));
  }

  /** The same in memory that {@link SharedMemory#export} can pass on. */
  public RawTensor allocateShared() {
    return allocate(0, Abi.MEMORY_SHARED);
  }

  /** A description with no bytes. */
  public RawTensor dataless() {
    return make(Abi.TENSOR_DATALESS, (spec, out) -> Raw.newTensorFromSpec(spec, 0L, out));
  }

  /**
   * A tensor over the bytes of an arena's request, as other tensors left them. It keeps them alive.
   *
   * @throws IndexOutOfBoundsException if there is no such request, or it is too small
   * @throws IllegalStateException for a variable, unless the request is persistent
   */
  public RawTensor in(TensorArena arena, int index) {
    return arena.query(h -> make(0, (spec, out) -> Raw.newArenaTensor(h, (long) index, spec, out)));
  }

  /**
   * A tensor over a storage's bytes, with no copy. It keeps them alive.
   *
   * @param byteOffset where element [0, 0, ...] is
   * @throws IndexOutOfBoundsException if an element would lie outside the storage
   */
  public RawTensor over(Storage storage, long byteOffset) {
    Native.size("byteOffset", byteOffset);
    return storage.query(
        handle ->
            make(
                0,
                (spec, out) -> {
                  spec.set(JAVA_LONG, Abi.TensorSpec.BYTE_OFFSET, byteOffset);
                  return Raw.newTensorFromSpec(spec, handle, out);
                }));
  }

  private RawTensor allocate(long allocator, int memoryFlags) {
    return make(
        memoryFlags,
        (spec, out) -> {
          spec.set(JAVA_LONG, Abi.TensorSpec.ALLOCATOR, allocator);
          spec.set(JAVA_LONG, Abi.TensorSpec.ALIGNMENT, alignment);
          return Raw.newTensorFromSpec(spec, 0L, out);
        });
  }

  private RawTensor make(int moreFlags, SpecCall call) {
    return new RawTensor(
        Native.result((scratch, out) -> call.run(describe(scratch, flags | moreFlags), out)));
  }

  private MemorySegment describe(Arena scratch, int allFlags) {
    MemorySegment spec = Native.sizedStruct(scratch, Abi.TensorSpec.SIZE);
    spec.set(JAVA_INT, Abi.TensorSpec.DTYPE, type.number());
    spec.set(JAVA_INT, Abi.TensorSpec.RANK, shape.numDimensions());
    spec.set(ADDRESS, Abi.TensorSpec.DIMS, shape.toNative(scratch));
    spec.set(ADDRESS, Abi.TensorSpec.NAME, Native.cString(scratch, "name", name));
    spec.set(JAVA_LONG, Abi.TensorSpec.STRING_CAPACITY, stringCapacity);
    if (signature.isUnknown()) {
      allFlags |= Abi.TENSOR_UNKNOWN_RANK;
    } else if (!signature.equals(shape)) {
      spec.set(ADDRESS, Abi.TensorSpec.SIGNATURE, signature.toNative(scratch));
    }
    spec.set(JAVA_INT, Abi.TensorSpec.FLAGS, allFlags);
    if (strides != null) {
      spec.set(ADDRESS, Abi.TensorSpec.STRIDES, scratch.allocateFrom(JAVA_LONG, strides));
    }
    if (quantization != null) {
      spec.set(ADDRESS, Abi.TensorSpec.QUANTIZATION, quantization.toStruct(scratch));
    }
    if (sparsity != null) {
      spec.set(ADDRESS, Abi.TensorSpec.SPARSITY, sparsity.toStruct(scratch));
    }
    return spec;
  }
}
