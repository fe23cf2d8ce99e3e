package tensorbuf.internal;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import tensorbuf.RangeReader;

/** The two C callbacks that serve every {@link RangeReader}. Their {@code arg} is its id. */
public final class ReaderBridge {
  public static final ReaderBridge ALL = new ReaderBridge();

  private final Map<Long, RangeReader> readers = new ConcurrentHashMap<>();
  private final AtomicLong lastId = new AtomicLong();
  private final long read = upcall("read", Abi.FileReader.READ_TYPE);
  private final long destroy = upcall("destroy", Abi.FileReader.DESTROY_TYPE);

  private ReaderBridge() {}

  /** The handle of a new file. */
  public long open(String name, long size, RangeReader reader, MemorySegment options)
      throws IOException {
    long id = lastId.incrementAndGet();
    readers.put(id, Objects.requireNonNull(reader, "reader"));
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment struct = Native.sizedStruct(scratch, Abi.FileReader.SIZE);
      struct.set(ADDRESS, Abi.FileReader.NAME, Native.cString(scratch, "name", name));
      struct.set(JAVA_LONG, Abi.FileReader.FILE_SIZE, size);
      struct.set(JAVA_LONG, Abi.FileReader.READ, read);
      struct.set(JAVA_LONG, Abi.FileReader.DESTROY, destroy);
      struct.set(JAVA_LONG, Abi.FileReader.ARG, id);
      MemorySegment out = scratch.allocate(JAVA_LONG);
      Status.checkOpen(Raw.openFileFromReader(struct, options, out));
      return out.get(JAVA_LONG, 0);
    } catch (Throwable thrown) {
      readers.remove(id);
      throw thrown;
    }
  }

  public int read(long offset, long to, long length, long id) {
    // Closing the arena makes the buffer useless to a reader that keeps it.
    try (Arena lease = Arena.ofConfined()) {
      ByteBuffer buffer = Native.scoped(to, length, lease, null).asByteBuffer();
      while (buffer.hasRemaining()) {
        int before = buffer.position();
        readers.get(id).read(buffer, offset + before);
        if (buffer.position() <= before) {
          throw new EOFException("the reader gave no bytes at " + (offset + before));
        }
      }
      if (buffer.position() != length) {
        throw new IllegalStateException("the reader changed the buffer's limit");
      }
      return 0;
    } catch (IOException failure) {
      return Status.of(failure, Abi.CODE_UNAVAILABLE);
    } catch (Throwable thrown) {
      return Status.of(thrown);
    }
  }

  public void destroy(long id) {
    Callbacks.runGuarded(() -> readers.remove(id));
  }

  private long upcall(String name, FunctionDescriptor descriptor) {
    return Native.upcall(MethodHandles.lookup(), this, name, descriptor).address();
  }
}
