package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import tensorbuf.internal.Abi;
import tensorbuf.internal.MetadataEntry;
import tensorbuf.internal.Native;
import tensorbuf.internal.NativePaths;
import tensorbuf.internal.Ownership;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Status;

/**
 * Saves tensors one at a time. Declare them all and add any metadata; write each, in any order;
 * then commit. <em>Closing without a commit discards everything.</em>
 *
 * <p>A call out of that order, during another thread's call, or after the system has refused a
 * write throws {@link IllegalStateException}. Calls that write occupy a virtual thread's carrier.
 */
public final class TensorWriter extends Resource {
  /** The formats that can be written. */
  public enum Format {
    SAFETENSORS(Abi.FORMAT_SAFETENSORS),
    NPY(Abi.FORMAT_NPY),
    NPZ(Abi.FORMAT_NPZ),
    GGUF(Abi.FORMAT_GGUF);

    private final int number;

    Format(int number) {
      this.number = number;
    }
  }

  /** How to save. */
  public enum Option {
    /** Deflates an npz's members, which can then no longer be mapped. */
    COMPRESS(Abi.SAVE_COMPRESS);

    final int flag;

    Option(int flag) {
      this.flag = flag;
    }
  }

  private static final int FORMAT_OF_SUFFIX = 0;

  /** For exceptions; null if the writer is in memory or came from native code. */
  private final Path file;

  TensorWriter(long handle, Path file) {
    super(new Ownership(handle));
    this.file = file;
  }

  /**
   * Starts a file in the format that its suffix names. Nothing there changes until the commit.
   *
   * @throws IOException if the folder is missing or may not be written
   */
  public static TensorWriter create(Path file, Option... options) throws IOException {
    return create(file, new SaveOptions(options));
  }

  /** The same with metadata, or as another type. */
  public static TensorWriter create(Path file, SaveOptions options) throws IOException {
    return create(file, FORMAT_OF_SUFFIX, options);
  }

  /** The same, whatever the suffix. */
  public static TensorWriter create(Path file, Format format, Option... options)
      throws IOException {
    return create(file, format.number, new SaveOptions(options));
  }

  /** Starts a file in memory, which {@link #commitToBuffer} gives. */
  public static TensorWriter inMemory(Format format, Option... options) {
    int flags = Native.flags(options, option -> option.flag);
    long handle =
        Native.result((_, out) -> Raw.newWriter(MemorySegment.NULL, format.number, flags, out));
    return new TensorWriter(handle, null);
  }

  /**
   * Adds a key and a value.
   *
   * @throws UnsupportedOperationException in npy and npz
   */
  public TensorWriter addMetadata(String key, String value) {
    return add(new MetadataEntry(key, value, false, 0));
  }

  /** Adds a number, a bool or a list, as JSON. GGUF stores it, or each item, as {@code type}. */
  public TensorWriter addMetadata(String key, String json, DataType type) {
    return add(new MetadataEntry(key, json, true, type.number()));
  }

  /**
   * Declares a tensor that the file will hold. An npy file holds exactly one, without its name.
   *
   * @throws UnsupportedOperationException if the format lacks the type
   */
  public TensorWriter declare(String name, DataType type, Shape shape) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment text = Native.cString(scratch, "name", name);
      MemorySegment dims = shape.toNative(scratch);
      int rank = shape.numDimensions();
      Status.check(
          call(writer -> Raw.writerDeclareTensor(writer, text, type.number(), dims, rank)));
    }
    return this;
  }

  /** Declares one with the shape and type of {@code tensor}. */
  public TensorWriter declareLike(String name, Tensor tensor) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment text = Native.cString(scratch, "name", name);
      Status.check(call(writer -> tensor.call(like -> Raw.writerDeclareLike(writer, text, like))));
    }
    return this;
  }

  /**
   * Writes what was declared under {@code name} from a tensor of that shape and any strides,
   * converting as {@link Tensor#cast} does. The tensor may be closed afterwards.
   *
   * @throws IOException if the system refuses the bytes, as on a full disk
   */
  public TensorWriter write(String name, Tensor tensor, CastOption... options) throws IOException {
    int flags = CastOption.flags(options);
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment text = Native.cString(scratch, "name", name);
      Status.checkWrite(
          call(writer -> tensor.reading(from -> Raw.writerWriteTensor(writer, text, from, flags))));
    }
    return this;
  }

  /**
   * Puts the file on the disk and replaces any old one in a single step. It follows a symbolic
   * link, keeps the old file's permissions, and leaves mappings of it valid.
   *
   * @throws IllegalArgumentException if the writer is in memory; use {@link #commitToBuffer}
   */
  public void commit() throws IOException {
    Status.checkSave(file, commitTo(MemorySegment.NULL));
  }

  /** Finishes a writer from {@link #inMemory}. The caller deletes the buffer. */
  public Buffer commitToBuffer() {
    return Buffer.filledBy(this::commitTo);
  }

  private TensorWriter add(MetadataEntry entry) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment struct = entry.toStruct(scratch);
      Status.check(call(writer -> Raw.writerAddMetadataEntry(writer, struct)));
    }
    return this;
  }

  private long commitTo(MemorySegment buffer) {
    return call(writer -> Raw.writerCommit(writer, buffer));
  }

  private static TensorWriter create(Path file, int format, SaveOptions options)
      throws IOException {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment struct = options.toStruct(scratch);
      struct.set(JAVA_INT, Abi.SaveOptions.FORMAT, format);
      MemorySegment path = NativePaths.cString(scratch, file);
      MemorySegment out = scratch.allocate(JAVA_LONG);
      Status.checkSave(file, Raw.newWriterWithOptions(path, struct, out));
      return new TensorWriter(out.get(JAVA_LONG, 0), file);
    }
  }
}
