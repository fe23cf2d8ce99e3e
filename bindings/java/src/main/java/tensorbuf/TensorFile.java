package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The named tensors and the metadata of a safetensors file. Its tensors outlive it. */
public final class TensorFile extends Resource {
  /** How to open a file. */
  public enum Option {
    /** Reads the file instead of mapping it: its tensors are writable, and safe from truncation. */
    IN_MEMORY(0x100);

    private final int flag;

    Option(int flag) {
      this.flag = flag;
    }
  }

  private static final MethodHandle OPEN =
      Native.function("TB_OpenFile", ADDRESS, JAVA_INT, ADDRESS);
  private static final MethodHandle OPEN_STORAGE =
      Native.function("TB_OpenFileFromStorage", JAVA_LONG, ADDRESS, ADDRESS);
  private static final MethodHandle COUNT = Native.longFunction("TB_FileTensorCount", JAVA_LONG);
  private static final MethodHandle NAME =
      Native.longFunction("TB_FileTensorName", JAVA_LONG, JAVA_LONG);
  private static final MethodHandle AT =
      Native.function("TB_FileTensorAt", JAVA_LONG, JAVA_LONG, ADDRESS);
  private static final MethodHandle FIND =
      Native.function("TB_FindTensor", JAVA_LONG, ADDRESS, ADDRESS);
  private static final MethodHandle METADATA_COUNT =
      Native.longFunction("TB_FileMetadataCount", JAVA_LONG);
  private static final MethodHandle METADATA_AT =
      Native.critical("TB_FileMetadataAt", JAVA_LONG, JAVA_LONG, ADDRESS);

  TensorFile(long handle) {
    super(new Ownership(handle));
  }

  /**
   * Maps a file read-only and checks its whole header.
   *
   * @throws IOException if the file is missing, unreadable, cut off or damaged
   */
  public static TensorFile open(Path file, Option... options) throws IOException {
    int flags = Arrays.stream(options).mapToInt(option -> option.flag).reduce(0, (a, b) -> a | b);
    return new TensorFile(
        Status.open(file, (path, out) -> (int) OPEN.invokeExact(path, flags, out)));
  }

  /**
   * Opens a file whose bytes are in {@code storage}, with no copy.
   *
   * @throws IOException if the file is cut off or damaged
   */
  public static TensorFile open(Storage storage) throws IOException {
    try {
      return new TensorFile(
          storage.call(
              h ->
                  Native.result(
                      (_, out) -> (int) OPEN_STORAGE.invokeExact(h, MemorySegment.NULL, out))));
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  /** The number of tensors. */
  public long size() {
    return call(file -> (long) COUNT.invokeExact(file));
  }

  /** The tensors' names, in the file's own order. */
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

  /** The tensor at {@code index} in {@link #names}, with no copy. The caller closes it. */
  public RawTensor get(long index) {
    return new RawTensor(
        call(file -> Native.result((_, out) -> (int) AT.invokeExact(file, index, out))));
  }

  /**
   * The named tensor, with no copy. The caller closes it.
   *
   * @throws java.util.NoSuchElementException if there is none
   */
  public RawTensor get(String name) {
    return new RawTensor(
        call(
            file ->
                Native.result(
                    (scratch, out) ->
                        (int) FIND.invokeExact(file, Native.cString(scratch, "name", name), out))));
  }

  /**
   * The same as a typed tensor.
   *
   * @throws IllegalArgumentException if its elements have another type
   */
  public <T extends TType> T get(String name, Class<T> type) {
    RawTensor tensor = get(name);
    try {
      return tensor.as(type);
    } catch (RuntimeException e) {
      tensor.close();
      throw e;
    }
  }

  /** A copy of the metadata, in the file's own order. */
  public Map<String, String> metadata() {
    return query(
        file -> {
          Map<String, String> metadata = new LinkedHashMap<>();
          MemorySegment entry = Native.sizedStruct(Abi.Metadata.SIZE);
          for (long i = 0, count = (long) METADATA_COUNT.invokeExact(file); i < count; i++) {
            Status.check((int) METADATA_AT.invokeExact(file, i, entry));
            metadata.put(
                text(entry, Abi.Metadata.KEY, Abi.Metadata.KEY_LENGTH),
                text(entry, Abi.Metadata.VALUE, Abi.Metadata.VALUE_LENGTH));
          }
          return Collections.unmodifiableMap(metadata);
        });
  }

  private static String text(MemorySegment entry, int addressField, int lengthField) {
    long address = entry.get(JAVA_LONG, addressField);
    long length = entry.get(JAVA_LONG, lengthField);
    return new String(Native.MEMORY.asSlice(address, length).toArray(JAVA_BYTE), UTF_8);
  }
}
