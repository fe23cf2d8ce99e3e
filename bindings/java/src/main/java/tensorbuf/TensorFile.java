package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.TreeMap;

/**
 * The named tensors and the metadata of a safetensors, npy, npz, GGUF or .tflite file. Its tensors
 * outlive it.
 */
public final class TensorFile extends Resource {
  /** How to open a file. */
  public enum Option {
    /** Reads the whole file at once: its tensors are writable, and safe from truncation. */
    IN_MEMORY(0x100),
    /** Maps a file of any format so that its tensors are writable. Writes stay in this process. */
    COPY_ON_WRITE(0x200),
    /** Maps a file of any format. Getting a compressed, big-endian or string tensor throws. */
    NO_COPY(0x400),
    /** Checks a mapped npz member against its checksum, as one that is read always is. */
    VERIFY(0x800);

    final int flag;

    Option(int flag) {
      this.flag = flag;
    }
  }

  private static final MethodHandle COUNT = Native.longFunction("TB_FileTensorCount", JAVA_LONG);
  private static final MethodHandle NAME =
      Native.longFunction("TB_FileTensorName", JAVA_LONG, JAVA_LONG);
  private static final MethodHandle AT =
      Native.function("TB_FileTensorAt", JAVA_LONG, JAVA_LONG, ADDRESS);
  private static final MethodHandle FIND =
      Native.function("TB_FindTensor", JAVA_LONG, ADDRESS, ADDRESS);
  private static final MethodHandle INDEX =
      Native.longFunction("TB_FileTensorIndex", JAVA_LONG, ADDRESS);
  private static final MethodHandle SPEC =
      Native.function("TB_GetFileTensorSpec", JAVA_LONG, JAVA_LONG, ADDRESS);
  private static final MethodHandle METADATA_COUNT =
      Native.longFunction("TB_FileMetadataCount", JAVA_LONG);
  private static final MethodHandle METADATA_AT =
      Native.function("TB_FileMetadataAt", JAVA_LONG, JAVA_LONG, ADDRESS);
  private static final MethodHandle FIND_METADATA =
      Native.function("TB_FindMetadata", JAVA_LONG, ADDRESS, ADDRESS);

  private interface LoadCall {
    int run(long file, Arena scratch, MemorySegment out) throws Throwable;
  }

  TensorFile(long handle) {
    super(new Ownership(handle));
  }

  /**
   * Tells a file's format from its content, and checks its header. The path may also be a sharded
   * model's index, a part of a split GGUF model, or a model's folder. The tensors are read-only.
   * Those of npy and npz are read at each {@code get}, and the others are mapped.
   *
   * @throws IOException if the file is missing, unreadable, damaged, foreign or over a limit
   */
  public static TensorFile open(Path file, Option... options) throws IOException {
    return opener().open(file, options);
  }

  /**
   * Opens a file whose bytes are in {@code storage}, with no copy. Its options are {@code NO_COPY}
   * and {@code VERIFY}.
   *
   * @throws IOException if the file is damaged, foreign or over a limit
   */
  public static TensorFile open(Storage storage, Option... options) throws IOException {
    return opener().open(storage, options);
  }

  /** Starts opening with other limits, or with a type for untyped npy arrays. */
  public static TensorFileOpener opener() {
    return new TensorFileOpener();
  }

  /**
   * Saves tensors as they are, in the format that the suffix names, with a {@link TensorWriter}'s
   * guarantees. They are declared in the map's order if it has one, and otherwise by name, so that
   * equal maps give equal bytes.
   */
  public static void save(
      Path file, Map<String, ? extends Tensor> tensors, TensorWriter.Option... options)
      throws IOException {
    Map<String, ? extends Tensor> ordered =
        tensors instanceof SequencedMap ? tensors : new TreeMap<>(tensors);
    try (TensorWriter writer = TensorWriter.create(file, options)) {
      ordered.forEach((name, tensor) -> writer.declare(name, tensor.dataType(), tensor.shape()));
      for (Map.Entry<String, ? extends Tensor> entry : ordered.entrySet()) {
        writer.write(entry.getKey(), entry.getValue());
      }
      writer.commit();
    }
  }

  /** The number of tensors. */
  public long size() {
    return call(file -> (long) COUNT.invokeExact(file));
  }

  /** The tensors' names, in the file's own order. A .tflite file's may repeat or be empty. */
  public List<String> names() {
    return query(
        file -> {
          List<String> names = new ArrayList<>();
          for (long i = 0, count = size(); i < count; i++) {
            names.add(Native.text((long) NAME.invokeExact(file, i)));
          }
          return Collections.unmodifiableList(names);
        });
  }

  /** Where {@code name} first is in {@link #names}, or -1. */
  public long indexOf(String name) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment text = Native.cString(scratch, "name", name);
      return query(file -> (long) INDEX.invokeExact(file, text));
    }
  }

  /** Describes the tensor at {@code index} in {@link #names}, without touching its bytes. */
  public TensorInfo info(long index) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment spec = Native.sizedStruct(scratch, Abi.TensorSpec.SIZE);
      return query(
          file -> {
            Status.checkLoad((int) SPEC.invokeExact(file, index, spec));
            int rank = spec.get(JAVA_INT, Abi.TensorSpec.RANK);
            return new TensorInfo(
                Native.text(spec.get(JAVA_LONG, Abi.TensorSpec.NAME)),
                DataType.of(spec.get(JAVA_INT, Abi.TensorSpec.DTYPE)),
                new Shape(Native.longs(spec.get(JAVA_LONG, Abi.TensorSpec.DIMS), rank)),
                spec.get(JAVA_LONG, Abi.TensorSpec.BYTE_SIZE),
                AllocationType.forNumber(spec.get(JAVA_INT, Abi.TensorSpec.ALLOCATION_TYPE)));
          });
    }
  }

  /**
   * The tensor at {@code index} in {@link #names}, which the caller closes. Only a compressed,
   * big-endian or string one is copied, at each call. A .tflite tensor that is no constant is
   * dataless.
   *
   * @throws java.io.UncheckedIOException if it is damaged or over a limit
   * @throws UnsupportedOperationException if the library cannot hold its type
   */
  public RawTensor get(long index) {
    return load((file, _, out) -> (int) AT.invokeExact(file, index, out));
  }

  /**
   * The same as a typed tensor.
   *
   * @throws IllegalArgumentException if its elements have another type
   */
  public <T extends TType> T get(long index, Class<T> type) {
    return get(index).asOrClose(type);
  }

  /**
   * The first tensor with this name.
   *
   * @throws NoSuchElementException if there is none
   */
  public RawTensor get(String name) {
    return load(
        (file, scratch, out) ->
            (int) FIND.invokeExact(file, Native.cString(scratch, "name", name), out));
  }

  /**
   * The same as a typed tensor.
   *
   * @throws IllegalArgumentException if its elements have another type
   */
  public <T extends TType> T get(String name, Class<T> type) {
    return get(name).asOrClose(type);
  }

  /** A copy of the metadata, in the file's own order. A value that is no string is its JSON. */
  public Map<String, String> metadata() {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment entry = Native.sizedStruct(scratch, Abi.Metadata.SIZE);
      return query(
          file -> {
            Map<String, String> metadata = new LinkedHashMap<>();
            for (long i = 0, count = (long) METADATA_COUNT.invokeExact(file); i < count; i++) {
              Status.checkLoad((int) METADATA_AT.invokeExact(file, i, entry));
              metadata.put(
                  Native.text(entry, Abi.Metadata.KEY, Abi.Metadata.KEY_LENGTH),
                  value(entry).text());
            }
            return Collections.unmodifiableMap(metadata);
          });
    }
  }

  /** One value of the metadata, if there is one, and whether it is JSON. */
  public Optional<MetadataValue> metadata(String key) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment text = Native.cString(scratch, "key", key);
      MemorySegment entry = Native.sizedStruct(scratch, Abi.Metadata.SIZE);
      return query(
          file -> {
            Status.checkLoad((int) FIND_METADATA.invokeExact(file, text, entry));
            return Optional.of(value(entry));
          });
    } catch (NoSuchElementException absent) {
      return Optional.empty();
    }
  }

  private RawTensor load(LoadCall call) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment out = scratch.allocate(JAVA_LONG);
      Status.checkLoad(call(file -> call.run(file, scratch, out)));
      return new RawTensor(out.get(JAVA_LONG, 0));
    }
  }

  private static MetadataValue value(MemorySegment entry) {
    return new MetadataValue(
        Native.text(entry, Abi.Metadata.VALUE, Abi.Metadata.VALUE_LENGTH),
        entry.get(JAVA_INT, Abi.Metadata.IS_JSON) != 0);
  }
}
