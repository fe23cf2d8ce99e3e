package tensorbuf;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Cleaner;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import java.util.function.ToLongFunction;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Callbacks;
import tensorbuf.internal.Cleaners;
import tensorbuf.internal.Native;
import tensorbuf.internal.Raw;

/**
 * A pointer to a {@code TB_Buffer}, or into an array of them: a data pointer, a length and a
 * deallocator, laid out as TensorFlow's {@code TF_Buffer}.
 *
 * <p>Only {@link #newBuffer} and {@code newBufferFromString} register a clean-up, which calls the
 * deallocator and frees the struct. It runs at {@link #delete}, or when the buffer and every view
 * of it have been collected.
 */
public final class Buffer implements AutoCloseable {
  /** Java code that frees a buffer's bytes. */
  @FunctionalInterface
  public interface Deallocator {
    /**
     * Runs once, on any thread. What it throws goes to that thread's uncaught exception handler.
     *
     * @param data the {@code data} field, as an address of size zero
     */
    void deallocate(MemorySegment data, long length);
  }

  private final BufferArray array;
  private final Cleaner.Cleanable cleanUp;
  private volatile long position;

  /** One zeroed struct, which the collector frees without calling its deallocator. */
  public Buffer() {
    this(1);
  }

  /** An array of {@code count} such structs. */
  public Buffer(long count) {
    this(new BufferArray(allocateStructs(count)), null);
  }

  /**
   * A view of existing structs: as many as fit the segment, or one at a bare address. Unless the
   * pointer is from {@link #segment}, this <em>trusts</em> what they hold.
   */
  public Buffer(MemorySegment pointer) {
    this(BufferArray.at(pointer), null);
    position(array.indexOf(pointer));
  }

  private Buffer(BufferArray array, Cleaner.Cleanable cleanUp) {
    this.array = array;
    this.cleanUp = cleanUp;
  }

  /** An empty buffer from {@code TB_NewBuffer}. */
  public static Buffer newBuffer() {
    return own(Raw.newBuffer());
  }

  /** A buffer that owns a copy of {@code bytes}, or null if that is null or empty. */
  public static Buffer newBufferFromString(MemorySegment bytes) {
    if (bytes == null || bytes.byteSize() == 0) {
      return null;
    }
    Buffer buffer = own(Raw.Critical.newBufferFromString(bytes, bytes.byteSize()));
    buffer.array.filled(0, false);
    return buffer;
  }

  /** A buffer that owns a copy of {@code bytes}, or null if that is null or empty. */
  public static Buffer newBufferFromString(byte[] bytes) {
    return bytes == null ? null : newBufferFromString(MemorySegment.ofArray(bytes));
  }

  /**
   * A buffer that owns the serialized message, or null if that is null or empty.
   *
   * @param merged further messages to append, which a parser merges into the first
   */
  // The varargs keep protobuf optional: without them, javac needs MessageLite to resolve a call to
  // any of these overloads.
  @SuppressWarnings("exports")
  public static Buffer newBufferFromString(MessageLite message, MessageLite... merged) {
    if (message == null) {
      return null;
    }
    ByteString bytes = message.toByteString();
    for (MessageLite next : merged) {
      bytes = bytes.concat(next.toByteString());
    }
    return newBufferFromString(bytes.toByteArray());
  }

  /** The index of the struct that this object points to. */
  public long position() {
    return position;
  }

  /** Points this object to another struct of the array. */
  public Buffer position(long index) {
    position = Objects.checkIndex(index, array.count());
    return this;
  }

  /** A new view of the struct {@code offset} places from {@link #position()}, with no clean-up. */
  public Buffer getPointer(long offset) {
    return new Buffer(array, null).position(position + offset);
  }

  /**
   * The struct, to pass to C as a {@code TB_Buffer*} or {@code TF_Buffer*}. Java can only read it.
   */
  public MemorySegment segment() {
    return array.expose(position);
  }

  /** The bytes, or {@link MemorySegment#NULL}. Those that native code put there are read-only. */
  public MemorySegment data() {
    return array.data(position);
  }

  /**
   * Points the buffer to native memory, and leaves the length alone.
   *
   * @throws IllegalStateException if the present data has a native deallocator, which would then
   *     free the wrong memory
   */
  public Buffer data(MemorySegment data) {
    array.setData(position, data);
    return this;
  }

  /** The length in bytes. */
  public long length() {
    return array.length(position);
  }

  /** Sets the length. While it is more than the data has, reading the bytes throws. */
  public Buffer length(long length) {
    array.setLength(position, Native.size("length", length));
    return this;
  }

  /** The deallocator as a C function, or {@link MemorySegment#NULL}. */
  public MemorySegment dataDeallocator() {
    return MemorySegment.ofAddress(array.deallocator(position));
  }

  /** Sets a deallocator that stays callable until it has run, even if this object is collected. */
  public Buffer dataDeallocator(Deallocator deallocator) {
    Objects.requireNonNull(deallocator, "deallocator");
    array.setDeallocator(position, DeallocatorStub.addressFor(deallocator));
    return this;
  }

  /** Sets a C function that this <em>trusts</em> with the data, or {@link MemorySegment#NULL}. */
  public Buffer dataDeallocator(MemorySegment function) {
    Callbacks.requireNative(function);
    array.setDeallocator(position, function.address());
    return this;
  }

  /** A copy of the first {@link #length()} bytes. */
  public byte[] copyData() {
    return array.copy(position);
  }

  /** A view of the first {@link #length()} bytes, in native byte order. */
  public ByteBuffer dataAsByteBuffer() {
    return array.view(position).asByteBuffer().order(ByteOrder.nativeOrder());
  }

  /**
   * Fills this empty buffer with a storage's bytes, with no copy, and with a deallocator that keeps
   * them alive. Setting any field then throws {@link IllegalStateException}: for part of the bytes,
   * fill from a {@link Storage#slice}. A buffer from a constructor has no clean-up, so it holds the
   * storage until {@link #moveToStorage} or native code takes it.
   */
  public Buffer fill(Storage storage) {
    storage.reading(
        handle -> {
          array.fill(position, storage.isReadOnly(), struct -> Raw.storageToBuffer(handle, struct));
          return 0;
        });
    return this;
  }

  /**
   * Moves the bytes and the deallocator into a storage, with no copy, and zeroes the fields. Data
   * that Java set must be such as {@link Storage#wrap(MemorySegment)} takes.
   */
  public Storage moveToStorage() {
    return array.moveToStorage(position);
  }

  /**
   * Runs the registered clean-up once, and does nothing if there is none. Afterwards this buffer
   * and its views throw {@link IllegalStateException}.
   *
   * @throws IllegalStateException if a native call or a channel is using a view right now
   */
  public void delete() {
    if (cleanUp != null) {
      array.delete(cleanUp);
    }
  }

  /** The same as {@link #delete}. */
  @Override
  public void close() {
    delete();
  }

  /** A new buffer that a library call, which returns a status, has filled. */
  static Buffer filledBy(ToLongFunction<MemorySegment> call) {
    Buffer buffer = newBuffer();
    try {
      buffer.array.fill(0, false, call);
      return buffer;
    } catch (Throwable e) {
      buffer.delete();
      throw e;
    }
  }

  /** A copy of what such a call gives. */
  static byte[] bytesFrom(ToLongFunction<MemorySegment> call) {
    try (Buffer buffer = filledBy(call)) {
      return buffer.copyData();
    }
  }

  private static MemorySegment allocateStructs(long count) {
    if (count < 1 || count > Long.MAX_VALUE / Abi.Buffer.SIZE) {
      throw new IllegalArgumentException("cannot make an array of " + count + " buffers");
    }
    return Arena.ofAuto().allocate(count * Abi.Buffer.SIZE, Long.BYTES);
  }

  private static Buffer own(long address) {
    if (address == 0) {
      throw new OutOfMemoryError("cannot allocate a buffer");
    }
    BufferArray array = new BufferArray(Native.MEMORY.asSlice(address, Abi.Buffer.SIZE));
    return new Buffer(array, Cleaners.register(array, () -> deleteStruct(address)));
  }

  private static void deleteStruct(long address) {
    Raw.deleteBuffer(MemorySegment.ofAddress(address));
  }
}
