package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.function.ToLongFunction;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Callbacks;
import tensorbuf.internal.Native;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Status;
import tensorbuf.internal.Views;

/**
 * The structs behind one or more {@link Buffer}s, and what Java knows of the bytes that they point
 * to. The structs check nothing themselves, so every check is here, under one lock.
 */
final class BufferArray {

  /** The arrays whose structs were handed out, by those segments' scope. */
  private static final Map<MemorySegment.Scope, WeakReference<BufferArray>> EXPOSED =
      Collections.synchronizedMap(new WeakHashMap<>());

  /** The bytes behind a {@code data} field. */
  private static final class Contents {
    final MemorySegment bytes;

    /** Whether {@code bytes} is a caller's segment, which its own scope protects. */
    final boolean lent;

    /** Whether the library finds what to release by the three fields as it set them. */
    boolean sealed;

    Views views;

    Contents(MemorySegment bytes, boolean lent) {
      this.bytes = bytes;
      this.lent = lent;
    }
  }

  private final MemorySegment structs;
  private final Map<Long, Contents> contents = new HashMap<>();
  private Views structViews;
  private boolean deleted;

  BufferArray(MemorySegment structs) {
    this.structs = structs;
  }

  /** The array that {@code pointer} came from, so that its checks still apply, or a new one. */
  static BufferArray at(MemorySegment pointer) {
    if (!pointer.scope().isAlive()) {
      throw new IllegalStateException("the pointer's memory has been freed");
    }
    WeakReference<BufferArray> known = EXPOSED.get(pointer.scope());
    BufferArray array = known == null ? null : known.get();
    return array != null
        ? array
        : new BufferArray(Native.struct("pointer", pointer, Abi.Buffer.SIZE));
  }

  long count() {
    return structs.byteSize() / Abi.Buffer.SIZE;
  }

  long indexOf(MemorySegment pointer) {
    return (pointer.address() - structs.address()) / Abi.Buffer.SIZE;
  }

  synchronized MemorySegment expose(long index) {
    long address = struct(index).address();
    long size = structs.byteSize() - index * Abi.Buffer.SIZE;
    if (structViews == null) {
      structViews = new Views(this);
    }
    MemorySegment view = structViews.of(address, size, true);
    EXPOSED.put(view.scope(), new WeakReference<>(this));
    return view;
  }

  synchronized MemorySegment data(long index) {
    Contents known = contents(index);
    MemorySegment bytes = known.bytes;
    if (known.lent || bytes.address() == 0) {
      return bytes;
    }
    if (known.views == null) {
      known.views = new Views(this);
    }
    return known.views.of(bytes.address(), bytes.byteSize(), bytes.isReadOnly());
  }

  synchronized void setData(long index, MemorySegment data) {
    Callbacks.requireNative(data);
    requireUnsealed(index, "data");
    long deallocator = deallocator(index);
    if (address(index) != 0 && deallocator != 0 && !DeallocatorStub.isStub(deallocator)) {
      throw new IllegalStateException(
          "the buffer's native deallocator would free the new data; replace the deallocator first");
    }
    remember(index, new Contents(data, true));
    struct(index).set(ADDRESS, Abi.Buffer.DATA, data);
  }

  synchronized long length(long index) {
    return struct(index).get(JAVA_LONG, Abi.Buffer.LENGTH);
  }

  synchronized void setLength(long index, long length) {
    // Recording the contents first keeps the only word on how many bytes native code left.
    contents(index);
    if (length != length(index)) {
      requireUnsealed(index, "length");
    }
    struct(index).set(JAVA_LONG, Abi.Buffer.LENGTH, length);
  }

  synchronized long deallocator(long index) {
    return struct(index).get(JAVA_LONG, Abi.Buffer.DATA_DEALLOCATOR);
  }

  synchronized void setDeallocator(long index, long function) {
    requireUnsealed(index, "deallocator");
    struct(index).set(JAVA_LONG, Abi.Buffer.DATA_DEALLOCATOR, function);
  }

  synchronized MemorySegment view(long index) {
    return data(index).asSlice(0, checkedLength(index));
  }

  synchronized byte[] copy(long index) {
    return contents(index).bytes.asSlice(0, checkedLength(index)).toArray(JAVA_BYTE);
  }

  /** Records that the library has just filled the struct, and whether its bytes may be written. */
  synchronized void filled(long index, boolean readOnly) {
    long address = address(index);
    MemorySegment bytes =
        address == 0 ? MemorySegment.NULL : Native.MEMORY.asSlice(address, length(index));
    remember(index, new Contents(readOnly ? bytes.asReadOnly() : bytes, false));
  }

  /** Lets a library call, which returns a status, fill the struct. */
  synchronized void fill(long index, boolean readOnly, ToLongFunction<MemorySegment> call) {
    Status.check(call.applyAsLong(struct(index)));
    filled(index, readOnly);
    contents.get(index).sealed = true;
  }

  synchronized Storage moveToStorage(long index) {
    Contents known = contents(index);
    MemorySegment bytes = known.bytes.asSlice(0, checkedLength(index));
    if (known.lent) {
      Callbacks.requireLendable(bytes);
    }
    closeViews(known);
    MemorySegment struct = struct(index);
    int flags = Memory.flagsOf(bytes);
    Storage storage =
        new Storage(Native.result((_, out) -> Raw.storageFromBuffer(struct, flags, out)));
    contents.remove(index);
    // Only a loan keeps a Java segment reachable.
    return known.lent ? Storage.wrap(bytes, storage::close) : storage;
  }

  /** Ends every view, then runs {@code cleanUp} with no lock held. */
  void delete(Cleaner.Cleanable cleanUp) {
    synchronized (this) {
      contents.values().forEach(BufferArray::closeViews);
      if (structViews != null) {
        structViews.close();
        structViews = null;
      }
      deleted = true;
    }
    cleanUp.clean();
  }

  private MemorySegment struct(long index) {
    if (deleted) {
      throw new IllegalStateException("the buffer has been deleted");
    }
    return structs.asSlice(index * Abi.Buffer.SIZE, Abi.Buffer.SIZE);
  }

  private long address(long index) {
    return struct(index).get(JAVA_LONG, Abi.Buffer.DATA);
  }

  private Contents contents(long index) {
    long address = address(index);
    Contents known = contents.get(index);
    if (known == null || known.bytes.address() != address) {
      // Native code set the field, which is a pointer to const.
      filled(index, true);
    }
    return contents.get(index);
  }

  private void requireUnsealed(long index, String field) {
    if (contents(index).sealed) {
      throw new IllegalStateException(
          "the library filled this buffer, and could not release its bytes with another "
              + field
              + "; take them out with moveToStorage() first");
    }
  }

  private long checkedLength(long index) {
    long capacity = contents(index).bytes.byteSize();
    long length = length(index);
    if (length < 0 || length > capacity) {
      throw new IllegalStateException(
          "the buffer's length is " + length + ", but its data has " + capacity + " bytes");
    }
    return length;
  }

  private void remember(long index, Contents replacement) {
    Contents old = contents.get(index);
    if (old != null) {
      closeViews(old);
    }
    contents.put(index, replacement);
  }

  private static void closeViews(Contents known) {
    if (known.views != null) {
      known.views.close();
      known.views = null;
    }
  }
}
