package tensorbuf;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.function.Consumer;

/**
 * A type, a shape and strides over native bytes. The description never changes, and can be read
 * even after {@link #close}; only {@link #name} cannot.
 *
 * <p>Each view or copy is a new tensor that the caller closes. A view shares the bytes, keeps them
 * alive, and is read-only if its source is.
 */
public abstract sealed class Tensor extends Memory permits RawTensor, TType {
  private static final long NO_TIMEOUT = -1;

  final TensorSpec spec;

  Tensor(TensorSpec spec, Ownership ownership) {
    super(ownership);
    this.spec = spec;
  }

  /** A new tensor of zeros. */
  public static <T extends TType> T of(Class<T> type, Shape shape) {
    return builder(TensorTypes.dataType(type), shape).allocate().as(type);
  }

  /**
   * A new tensor of zeros over a storage of {@code size} bytes, or of just enough if that is -1.
   *
   * @throws IllegalArgumentException if the elements need more
   */
  public static <T extends TType> T of(Class<T> type, Shape shape, long size) {
    if (size == -1) {
      return of(type, shape);
    }
    TensorBuilder builder = builder(TensorTypes.dataType(type), shape);
    try (Storage storage = Storage.allocate(size)) {
      return builder.over(storage, 0).as(type);
    } catch (IndexOutOfBoundsException e) {
      throw new IllegalArgumentException("size " + size + " is too small: " + e.getMessage(), e);
    }
  }

  /** A new tensor that {@code initializer} has filled. If that throws, the tensor is closed. */
  public static <T extends TType> T of(Class<T> type, Shape shape, Consumer<T> initializer) {
    return of(type, shape, -1, initializer);
  }

  /** A new tensor with both a size and an initializer. */
  public static <T extends TType> T of(
      Class<T> type, Shape shape, long size, Consumer<T> initializer) {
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
   * order.
   *
   * @throws IllegalArgumentException if the elements need more
   */
  public static <T extends TType> T of(Class<T> type, Shape shape, MemorySegment rawData) {
    return of(type, shape, rawData.byteSize(), t -> t.write(rawData.asSlice(0, t.numBytes())));
  }

  /** The same, from a buffer's remaining bytes, whatever its byte order. Its position stays. */
  public static <T extends TType> T of(Class<T> type, Shape shape, ByteBuffer rawData) {
    return of(type, shape, MemorySegment.ofBuffer(rawData));
  }

  /** Starts a tensor of any type, with a name, strides, an allocator or an existing storage. */
  public static TensorBuilder builder(DataType type, Shape shape) {
    return new TensorBuilder(type, shape);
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
    return query(handle -> Native.text((long) TensorCalls.NAME.invokeExact(handle)));
  }

  @Override
  public final boolean isReadOnly() {
    return spec.readOnly();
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
    MethodHandle wait = isReadOnly() ? TensorCalls.WAIT_FOR_READ : TensorCalls.WAIT_FOR_WRITE;
    long address = call(h -> Native.result((_, out) -> (int) wait.invokeExact(h, NO_TIMEOUT, out)));
    return ownership.expose(address, numBytes(), isReadOnly());
  }

  /** Waits until the host may read the bytes. Host memory is always ready. */
  public final void waitForReadReady(Duration timeout) {
    await(TensorCalls.WAIT_FOR_READ, timeout);
  }

  /** Waits until the host may write the bytes. Host memory is always ready. */
  public final void waitForWriteReady(Duration timeout) {
    await(TensorCalls.WAIT_FOR_WRITE, timeout);
  }

  /** A new reference to the storage under this tensor. */
  public final Storage storage() {
    return new Storage(derive((h, out) -> (int) TensorCalls.STORAGE.invokeExact(h, out)));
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
    return viewWithShape(TensorCalls.RESHAPE, shape);
  }

  /** A read-only view that repeats the tensor to fill {@code shape}, by NumPy's rule. */
  public final RawTensor broadcast(Shape shape) {
    return viewWithShape(TensorCalls.BROADCAST, shape);
  }

  /** A view whose axis i is this tensor's {@code axes[i]}. No axes at all reverses them. */
  public final RawTensor transpose(int... axes) {
    MemorySegment order =
        axes.length == 0 ? MemorySegment.NULL : MemorySegment.ofArray(axes.clone());
    return view((h, out) -> (int) TensorCalls.TRANSPOSE.invokeExact(h, order, axes.length, out));
  }

  /** A view of {@code count} neighbouring positions along an axis. Nothing is clamped. */
  public final RawTensor slice(int axis, long start, long count) {
    return slice(axis, start, count, 1);
  }

  /** A view of {@code count} positions along an axis, {@code step} apart, which may be negative. */
  public final RawTensor slice(int axis, long start, long count, long step) {
    return view((h, out) -> (int) TensorCalls.SLICE.invokeExact(h, axis, start, count, step, out));
  }

  /** A view of one position along an axis, without that axis. */
  public final RawTensor index(int axis, long index) {
    return view((h, out) -> (int) TensorCalls.INDEX.invokeExact(h, axis, index, out));
  }

  /** A view of the same bits as another type. The last axis grows or shrinks to match. */
  public final RawTensor bitcast(DataType type) {
    return view((h, out) -> (int) TensorCalls.BITCAST.invokeExact(h, type.number(), out));
  }

  /** A view with another name. */
  public final RawTensor rename(String name) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment text = Native.cString(scratch, "name", name);
      return view((h, out) -> (int) TensorCalls.RENAME.invokeExact(h, text, out));
    }
  }

  /** A contiguous, writable copy. */
  public final RawTensor copy() {
    return cast(dataType());
  }

  /** A contiguous, writable copy with the values converted to {@code type}. */
  public final RawTensor cast(DataType type, CastOption... options) {
    int dtype = type.number();
    int flags = CastOption.flags(options);
    return new RawTensor(
        call(
            h ->
                Native.result(
                    (_, out) -> (int) TensorCalls.CLONE.invokeExact(h, dtype, flags, out))));
  }

  /** Copies the values of a tensor of equal shape: any strides, any type, overlapping or not. */
  public final void copyFrom(Tensor source, CastOption... options) {
    int flags = CastOption.flags(options);
    Status.check(
        call(to -> source.call(from -> (int) TensorCalls.COPY.invokeExact(to, from, flags))));
  }

  /**
   * Fills {@code to} with the first elements in row-major order, whatever the strides. For a Java
   * array, pass {@code MemorySegment.ofArray(array)}.
   */
  public final void read(MemorySegment to) {
    if (to.isReadOnly()) {
      throw new IllegalArgumentException("cannot read into a read-only segment");
    }
    transfer(to.isNative() ? TensorCalls.READ : TensorCalls.READ_TO_HEAP, to);
  }

  /** Overwrites the first elements in row-major order with all of {@code from}. */
  public final void write(MemorySegment from) {
    transfer(from.isNative() ? TensorCalls.WRITE : TensorCalls.WRITE_FROM_HEAP, from);
  }

  /** The type and the shape, such as "FLOAT32 tensor with shape [2, 3]". */
  @Override
  public final String toString() {
    return dataType() + " tensor with shape " + shape();
  }

  private RawTensor view(DeriveCall call) {
    return new RawTensor(derive(call));
  }

  private RawTensor viewWithShape(MethodHandle function, Shape shape) {
    MemorySegment dims = MemorySegment.ofArray(shape.dims);
    return view((h, out) -> (int) function.invokeExact(h, dims, shape.numDimensions(), out));
  }

  private void transfer(MethodHandle function, MemorySegment bytes) {
    Status.check(call(h -> (int) function.invokeExact(h, bytes, bytes.byteSize())));
  }

  private void await(MethodHandle wait, Duration timeout) {
    Status.check(call(h -> (int) wait.invokeExact(h, Native.nanos(timeout), MemorySegment.NULL)));
  }
}
