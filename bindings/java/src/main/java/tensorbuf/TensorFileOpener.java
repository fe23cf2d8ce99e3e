package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import tensorbuf.TensorFile.Option;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Native;
import tensorbuf.internal.Raw;
import tensorbuf.internal.ReaderBridge;
import tensorbuf.internal.Status;

/** Opens files with other limits than the defaults. Get one from {@link TensorFile#opener}. */
public final class TensorFileOpener {

  private final MemorySegment settings = Native.sizedStruct(Abi.OpenOptions.SIZE);

  TensorFileOpener() {}

  /** Sets the type of npy arrays that were saved without one, as NumPy saves bfloat16. */
  public TensorFileOpener untypedDataType(DataType type) {
    settings.set(JAVA_INT, Abi.OpenOptions.UNTYPED_DTYPE, type.number());
    return this;
  }

  /** Copies each tensor whose address is no multiple of this power of two. */
  public TensorFileOpener alignment(long bytes) {
    return limit("alignment", Abi.OpenOptions.ALIGNMENT, bytes);
  }

  /** Sets the most bytes in one header or index. The default is 100,000,000. */
  public TensorFileOpener maxHeaderBytes(long limit) {
    return limit("maxHeaderBytes", Abi.OpenOptions.MAX_HEADER_BYTES, limit);
  }

  /** Sets how deep a header's values may nest. The default is 128. */
  public TensorFileOpener maxNesting(long limit) {
    return limit("maxNesting", Abi.OpenOptions.MAX_NESTING, limit);
  }

  /** Sets the most tensors, and the most metadata entries. The default is 10,000,000. */
  public TensorFileOpener maxTensorCount(long limit) {
    return limit("maxTensorCount", Abi.OpenOptions.MAX_TENSOR_COUNT, limit);
  }

  /** Sets the most bytes that one compressed tensor may inflate to. The default is 64 GiB. */
  public TensorFileOpener maxInflatedBytes(long limit) {
    return limit("maxInflatedBytes", Abi.OpenOptions.MAX_INFLATED_BYTES, limit);
  }

  /** As {@link TensorFile#open(Path, Option...)}, with these settings. */
  public TensorFile open(Path file, Option... options) throws IOException {
    if (List.of(options).containsAll(List.of(Option.IN_MEMORY, Option.COPY_ON_WRITE))) {
      throw new IllegalArgumentException("options has both IN_MEMORY and COPY_ON_WRITE");
    }
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment struct = struct(scratch, options);
      return new TensorFile(
          Status.open(file, (path, out) -> Raw.openFileWithOptions(path, struct, out)));
    }
  }

  /** As {@link TensorFile#open(Storage, Option...)}, with these settings. */
  public TensorFile open(Storage storage, Option... options) throws IOException {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment struct = struct(scratch, options);
      MemorySegment out = scratch.allocate(JAVA_LONG);
      Status.checkOpen(storage.reading(h -> Raw.openFileFromStorage(h, struct, out)));
      return new TensorFile(out.get(JAVA_LONG, 0));
    }
  }

  /** As {@link TensorFile#open(String, long, RangeReader, Option...)}, with these settings. */
  public TensorFile open(String name, long size, RangeReader reader, Option... options)
      throws IOException {
    try (Arena scratch = Arena.ofConfined()) {
      return new TensorFile(ReaderBridge.ALL.open(name, size, reader, struct(scratch, options)));
    }
  }

  private TensorFileOpener limit(String what, int field, long limit) {
    settings.set(JAVA_LONG, field, Native.positive(what, limit));
    return this;
  }

  private MemorySegment struct(Arena scratch, Option[] options) {
    MemorySegment struct = Native.sizedStruct(scratch, Abi.OpenOptions.SIZE).copyFrom(settings);
    struct.set(JAVA_INT, Abi.OpenOptions.FLAGS, Native.flags(options, option -> option.flag));
    return struct;
  }
}
