package tensorbuf;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Native;
import tensorbuf.internal.Ownership;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Readiness;
import tensorbuf.internal.Status;

/**
 * A type, a shape and strides over native bytes. The description never changes, and can be read
 * even after {@link #close}; only its names, quantization and sparsity cannot.
 *
 * <p>Each view or copy is a new tensor that the caller closes. A view shares the bytes, keeps them
 * alive, and is read-only if its source is.
 *
 * <p>Whatever needs the bytes waits for pending work and brings the host up to date, and throws if
 * either failed. A virtual thread frees its carrier meanwhile. An interrupt ends such a wait with
 * {@link java.util.concurrent.CancellationException}, and stays set.
 */
public abstract sealed class Tensor extends Memory permits RawTensor, TType {
  final TensorSpec spec;

  Tensor(TensorSpec spec, Ownership ownership) {
    super(ownership);
    this.spec = spec;
  }

  /** A new tensor of zeros, or of empty strings with no room. */
  public static <T extends TType> T of(Class<T> type, Shape shape) {
    return builder(TensorTypes.dataType(type), shape).allocate().as(type);
  }

  /**
   * A new tensor of zeros over a storage of {@code size} bytes, or of just enough if that is -1.
   * For {@link TString}, {@code size} is the room for the strings' bytes.
   *
   * @throws IllegalArgumentException if the elements need more
   */
  public static <T extends TType> T of(Class<T> type, Shape shape, long size) {
    if (size == -1) {
      return of(type, shape);
    }
    TensorBuilder builder = builder(TensorTypes.dataType(type), shape);
    if (type == TString.class) {
      return builder.stringCapacity(Native.size("size", size)).allocate().as(type);
    }
    try (Storage storage = Storage.allocate(size)) {
      return builder.over(storage, 0).as(type);
    } catch (IndexOutOfBoundsException e) {
      throw new IllegalArgumentException("size " + size + " is too small: " + e.getMessage(), e);
    }
  }

  /**
   * A new tensor that {@code initializer} has filled. If that throws, the tensor is closed. For
   * {@link TString} the room is not known yet, so it gets a stand-in whose elements it can only get
   * and set.
   */
  public static <T extends TType> T of(Class<T> type, Shape shape, Consumer<T> initializer) {
    return of(type, shape, -1, initializer);
  }

  /** A new tensor with both a size and an initializer. */
  public static <T extends TType> T of(
      Class<T> type, Shape shape, long size, Consumer<T> initializer) {
    if (type == TString.class && size == -1) {
      return type.cast(Strings.initializedBy(shape, t -> initializer.accept(type.cast(t))));
    }
    T tensor = of(type, shape, size);
    try {
      initializer.accept(tensor);
      return tensor;
    } catch (Throwable e) {
      tensor.close();
      throw e;
    }
  }

  /**
   * A new tensor with a copy of the first bytes of {@code rawData}: row-major, in native byte
   * order. For {@link TString} it takes all the bytes, laid out as {@link #rawView} gives them.
   *
   * @throws IllegalArgumentException if the elements need more
   */
  public static <T extends TType> T of(Class<T> type, Shape shape, MemorySegment rawData) {
    if (type == TString.class) {
      return type.cast(Strings.fromRaw(shape, rawData));
    }
    return of(type, shape, rawData.byteSize(), t -> t.write(rawData.asSlice(0, t.numBytes())));
  }

  /**
   * The same, from a buffer's remaining bytes. Its position stays.
   *
   * @throws IllegalArgumentException also if the elements have several bytes, and the buffer's
   *     order is not {@link ByteOrder#nativeOrder}
   */
  public static <T extends TType> T of(Class<T> type, Shape shape, ByteBuffer rawData) {
    T tensor = of(type, shape, MemorySegment.ofBuffer(rawData));
    // Swapping would be a guess: a buffer that wraps a file's bytes says big-endian too.
    if (tensor.dataType().bits() > Byte.SIZE && rawData.order() != ByteOrder.nativeOrder()) {
      tensor.close();
      throw new IllegalArgumentException(
          "rawData is "
              + rawData.order()
              + "; give it order(ByteOrder.nativeOrder()) before filling it");
    }
    return tensor;
  }

  /** Starts a tensor of any type, with any description and any memory. */
  public static TensorBuilder builder(DataType type, Shape shape) {
    return new TensorBuilder(type, shape);
  }

  /**
   * Starts a dense, row-major tensor that is otherwise described like this one, as when allocating
   * a dataless one.
   */
  public final TensorBuilder toBuilder() {
    return new TensorBuilder(this);
  }

  /** The untyped form of this same tensor: closing either closes both. */
  public abstract RawTensor asRawTensor();

  /**
   * The typed form of this same tensor: closing either closes both.
   *
   * @throws IllegalArgumentException if the elements have another type
   */
  public final <T extends TType> T as(Class<T> type) {
    return TensorTypes.map(asRawTensor(), type);
  }

  /** The type of the elements. */
  public final DataType dataType() {
    return DataType.of(spec.dtype());
  }

  /** The sizes of the axes. */
  public final Shape shape() {
    return spec.shape();
  }

  /** The shape, with what {@link #resize} may change left unknown. */
  public final Shape signature() {
    return spec.signature();
  }

  /** The number of axes. */
  public final int rank() {
    return shape().numDimensions();
  }

  /** The number of elements. */
  public final long size() {
    return spec.elementCount();
  }

  /** The bytes that the elements take when row-major, whatever the storage's size. */
  public final long numBytes() {
    return spec.byteSize();
  }

  /** The strides, in elements. */
  public final long[] strides() {
    return spec.strides().clone();
  }

  /** Whether the elements are row-major with no gaps, as {@link #data} needs. */
  public final boolean isContiguous() {
    return spec.contiguous();
  }

  /** Where element [0, 0, ...] is in {@link #storage}. */
  public final long byteOffset() {
    return spec.byteOffset();
  }

  /** The name, or "" if there is none. */
  public final String name() {
    return query(handle -> Native.text(Raw.tensorName(handle)));
  }

  /** The name, or else one such as "tensor#7" that no other tensor in the process is given. */
  public final String uniqueName() {
    return query(handle -> Native.printed(Raw::tensorUniqueName, handle));
  }

  /** What the integers stand for, if they are quantized. */
  public final Optional<Quantization> quantization() {
    return query(_ -> Optional.of(spec.quantization()).filter(a -> a != 0).map(Quantization::at));
  }

  /** Which elements are stored, unless all are. */
  public final Optional<Sparsity> sparsity() {
    return query(_ -> Optional.of(spec.sparsity()).filter(a -> a != 0).map(Sparsity::at));
  }

  /** Whether this is state that lasts between runs. */
  public final boolean isVariable() {
    return spec.has(Abi.TENSOR_VARIABLE);
  }

  @Override
  public final boolean isReadOnly() {
    return spec.has(Abi.MEMORY_READ_ONLY);
  }

  @Override
  public final Device device() {
    return new Device(spec.deviceType(), spec.deviceId());
  }

  @Override
  public final AllocationType allocationType() {
    return AllocationType.forNumber(spec.allocationType());
  }

  @Override
  public final MemorySegment data() {
    return ownership.expose(readyAddress(), numBytes(), isReadOnly());
  }

  /** Waits for pending writes, and brings the host up to date. */
  public final void waitForReadReady(Duration timeout) throws TimeoutException {
    Status.checkWait(call(h -> Readiness.await(h, Access.READ, Native.nanos(timeout))));
  }

  /** Waits for pending reads too, and then counts as a write on the host. */
  public final void waitForWriteReady(Duration timeout) throws TimeoutException {
    Status.checkWait(call(h -> Readiness.await(h, Access.WRITE, Native.nanos(timeout))));
  }

  /**
   * Announces work on the bytes that lasts until {@code fence} is done, and never blocks. Others'
   * reads wait for a pending write, and their writes wait for a pending read too.
   *
   * @return the worker's own view, which waits only for work that was announced earlier, and is
   *     read-only for a read
   */
  public final RawTensor attachFence(Fence fence, Access access) {
    return fence.query(
        f -> make((h, out) -> Raw.tensorAttachFence(h, f, Readiness.number(access), out)));
  }

  /** A number that grows with each write that the library makes or is told of, through any view. */
  public final long version() {
    return call(h -> Raw.Critical.tensorVersion(h));
  }

  /** Whether the bytes are new, or have been written since {@code setChanged(false)}. */
  public final boolean hasChanged() {
    return call(h -> Raw.Critical.tensorHasChanged(h)) == 1;
  }

  /** Clears that flag, or tells of a write through an old segment, an export or another process. */
  public final void setChanged(boolean changed) {
    Status.check(call(h -> Raw.Critical.tensorSetChanged(h, changed ? 1 : 0)));
  }

  /** A new reference to the delegate that also holds the bytes, if any. */
  public final Optional<Delegate> delegate() {
    return Delegate.of(this);
  }

  /** That delegate's number for its buffer. */
  public final OptionalLong bufferHandle() {
    return Delegate.bufferHandle(this);
  }

  /** Whether the delegate's buffer has newer bytes than the host. */
  public final boolean isStale() {
    return call(h -> Raw.Critical.tensorIsStale(h)) == 1;
  }

  /** Tells of a write to the delegate's buffer, all of which then counts as the newest. */
  public final void setStale() {
    Status.check(call(h -> Raw.tensorSetStale(h)));
  }

  /** A new reference to the storage under this tensor. */
  public final Storage storage() {
    return new Storage(derive((h, out) -> Raw.Critical.tensorStorage(h, out)));
  }

  /** The same tensor for another owner, who closes it separately. */
  public final RawTensor retain() {
    return new RawTensor(retainHandle());
  }

  /** Like {@link #retain}, but read-only. */
  public final RawTensor retainReadOnly() {
    return new RawTensor(retainReadOnlyHandle());
  }

  /**
   * A view with another shape, in which one dimension may be {@link Shape#UNKNOWN_SIZE}.
   *
   * @throws IllegalStateException if the strides cannot express that without a copy
   */
  public final RawTensor reshape(Shape shape) {
    return viewWithShape(Raw.Critical::reshape, shape);
  }

  /** A read-only view that repeats the tensor to fill {@code shape}, by NumPy's rule. */
  public final RawTensor broadcast(Shape shape) {
    return viewWithShape(Raw.Critical::broadcast, shape);
  }

  /** A view whose axis i is this tensor's {@code axes[i]}. No axes at all reverses them. */
  public final RawTensor transpose(int... axes) {
    MemorySegment order =
        axes.length == 0 ? MemorySegment.NULL : MemorySegment.ofArray(axes.clone());
    return view((h, out) -> Raw.Critical.transpose(h, order, axes.length, out));
  }

  /** A view of {@code count} neighbouring positions along an axis. Nothing is clamped. */
  public final RawTensor slice(int axis, long start, long count) {
    return slice(axis, start, count, 1);
  }

  /** A view of {@code count} positions along an axis, {@code step} apart, which may be negative. */
  public final RawTensor slice(int axis, long start, long count, long step) {
    return view((h, out) -> Raw.Critical.slice(h, axis, start, count, step, out));
  }

  /** A view of one position along an axis, without that axis. */
  public final RawTensor index(int axis, long index) {
    return view((h, out) -> Raw.Critical.index(h, axis, index, out));
  }

  /** A view of the same bits as another type. The last axis grows or shrinks to match. */
  public final RawTensor bitcast(DataType type) {
    return view((h, out) -> Raw.Critical.bitcast(h, type.number(), out));
  }

  /** A view with another name. */
  public final RawTensor rename(String name) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment text = Native.cString(scratch, "name", name);
      return view((h, out) -> Raw.Critical.rename(h, text, out));
    }
  }

  /** A view of the same integers under other parameters. No value is converted. */
  public final RawTensor withQuantization(Quantization quantization) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment struct = quantization.toStruct(scratch);
      return make((h, out) -> Raw.withQuantization(h, struct, out));
    }
  }

  /**
   * A view of what is stored: the integers of a quantized tensor, the values of a sparse one, or as
   * bytes the 64-bit offsets of strings, one more than there are, and then their room.
   */
  public final RawTensor rawView() {
    return view((h, out) -> Raw.Critical.rawView(h, out));
  }

  /** A dense, contiguous, writable copy, which keeps any quantization. */
  public final RawTensor copy() {
    return cast(dataType());
  }

  /** The same as a constant, which nobody can write. */
  public final RawTensor copyReadOnly() {
    return clone(spec.dtype(), Abi.MEMORY_READ_ONLY);
  }

  /** Such a copy with the values converted to {@code type}, and dequantized if that differs. */
  public final RawTensor cast(DataType type, CastOption... options) {
    return clone(type.number(), CastOption.flags(options));
  }

  /**
   * A copy of the slices at {@code indices} along an axis, whose place their shape takes. It has
   * this tensor's type, or float32 if that is quantized.
   *
   * @throws IndexOutOfBoundsException naming the first bad index
   */
  public final RawTensor take(Tensor indices, int axis) {
    return take(indices, axis, 0, 0);
  }

  /** The same with the values converted to {@code type}. */
  public final RawTensor take(Tensor indices, int axis, DataType type, CastOption... options) {
    return take(indices, axis, type.number(), CastOption.flags(options));
  }

  /** The same, over the elements of {@code target}. */
  public final void takeInto(Tensor target, Tensor indices, int axis, CastOption... options) {
    int flags = CastOption.flags(options);
    HandleCall write =
        to -> reading(h -> indices.reading(picks -> Raw.takeInto(to, h, axis, picks, flags)));
    Status.check(target.using(Access.OVERWRITE, write));
  }

  /**
   * A tensor with another shape, in new memory. It has the elements at the positions that both
   * shapes have, and zeros elsewhere.
   *
   * @throws IllegalStateException if the shape does not fit the {@link #signature}
   */
  public final RawTensor resize(Shape shape) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment dims = shape.toNative(scratch);
      int rank = shape.numDimensions();
      return makeByReading((h, out) -> Raw.resize(h, dims, rank, out));
    }
  }

  /** Sets each element of a variable to zero, or to its zero point if it is quantized. */
  public final void resetVariable() {
    Status.check(using(Access.OVERWRITE, h -> Raw.resetVariable(h)));
  }

  /**
   * Copies the values of a tensor of equal shape: any strides, any type, quantized or not, dense or
   * sparse, overlapping or not.
   */
  public final void copyFrom(Tensor source, CastOption... options) {
    copyFrom(source, new CopyOptions(options));
  }

  /** The same with a scale and a bias, or a cap on threads. */
  public final void copyFrom(Tensor source, CopyOptions options) {
    Transfers.copy(this, source, options);
  }

  /**
   * Fills {@code to} with the first elements in row-major order, whatever the strides. For a Java
   * array, pass {@code MemorySegment.ofArray(array)}.
   *
   * @throws IllegalArgumentException if that is neither a {@code byte[]} nor of the elements' type
   */
  public final void read(MemorySegment to) {
    Transfers.checkArray(this, to);
    Transfers.read(this, to);
  }

  /**
   * Overwrites the first elements in row-major order with all of {@code from}, which is as for
   * {@link #read}.
   */
  public final void write(MemorySegment from) {
    Transfers.checkArray(this, from);
    Transfers.write(this, from);
  }

  /** The type and the shape, such as "FLOAT32 tensor with shape [2, 3]". */
  @Override
  public final String toString() {
    return dataType() + " tensor with shape " + shape();
  }

  @Override
  final long reading(HandleCall call) {
    return using(Access.READ, call);
  }

  /** Like {@link #reading}, for any access. */
  final long using(Access access, HandleCall call) {
    return call(
        handle -> {
          Readiness.prepare(handle, access);
          return call.run(handle);
        });
  }

  /** The address of contiguous bytes, once the host may do all that this tensor allows. */
  final long readyAddress() {
    return call(h -> Readiness.address(h, isReadOnly() ? Access.READ : Access.WRITE));
  }

  private RawTensor view(DeriveCall call) {
    return new RawTensor(derive(call));
  }

  private interface ShapeCall {
    int run(long tensor, MemorySegment dims, int rank, MemorySegment out);
  }

  private RawTensor viewWithShape(ShapeCall function, Shape shape) {
    MemorySegment dims = MemorySegment.ofArray(shape.dims());
    return view((h, out) -> function.run(h, dims, shape.numDimensions(), out));
  }

  /** Like {@link #view}, for a function that is not critical. */
  private RawTensor make(DeriveCall call) {
    return new RawTensor(call(h -> Native.result((_, out) -> call.run(h, out))));
  }

  private RawTensor makeByReading(DeriveCall call) {
    return new RawTensor(reading(h -> Native.result((_, out) -> call.run(h, out))));
  }

  private RawTensor take(Tensor indices, int axis, int dtype, int flags) {
    return makeByReading(
        (h, out) -> (int) indices.reading(picks -> Raw.take(h, axis, picks, dtype, flags, out)));
  }

  private RawTensor clone(int dtype, int flags) {
    return makeByReading((h, out) -> Raw.cloneTensor(h, dtype, flags, out));
  }
}
