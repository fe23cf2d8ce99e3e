package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Native;

/** Settings for saving or converting a file, which any number of saves can use. */
public final class SaveOptions {
  private int flags;
  private int dataType;
  private List<String> keptNames = List.of();

  /** Keys and values by turns, or null. */
  private List<String> metadata;

  /** Settings with these options, which save each tensor as it is. */
  public SaveOptions(TensorWriter.Option... options) {
    flags = Native.flags(options, option -> option.flag);
  }

  /**
   * Stores floating-point and quantized tensors as this floating-point type. The scales of 8- and
   * 4-bit weights keep their own, as do names that match one of the shell patterns.
   */
  public SaveOptions dataType(DataType type, String... keptPatterns) {
    dataType = type.number();
    keptNames = List.of(keptPatterns);
    return this;
  }

  /** Clamps a value that the stored type cannot hold, which is otherwise an error. */
  public SaveOptions saturate() {
    flags |= Abi.COPY_SATURATE;
    return this;
  }

  /** Sets the file's metadata. Without it, a conversion keeps the old file's. */
  public SaveOptions metadata(Map<String, String> entries) {
    metadata =
        entries.entrySet().stream().flatMap(e -> Stream.of(e.getKey(), e.getValue())).toList();
    return this;
  }

  MemorySegment toStruct(Arena arena) {
    MemorySegment struct = Native.sizedStruct(arena, Abi.SaveOptions.SIZE);
    struct.set(JAVA_INT, Abi.SaveOptions.FLAGS, flags);
    struct.set(JAVA_INT, Abi.SaveOptions.DTYPE, dataType);
    struct.set(ADDRESS, Abi.SaveOptions.KEEP_DTYPE, Native.cStrings(arena, "a pattern", keptNames));
    struct.set(JAVA_LONG, Abi.SaveOptions.KEEP_DTYPE_COUNT, keptNames.size());
    if (metadata != null) {
      struct.set(ADDRESS, Abi.SaveOptions.METADATA, Native.cStrings(arena, "metadata", metadata));
      struct.set(JAVA_LONG, Abi.SaveOptions.METADATA_COUNT, metadata.size() / 2);
    }
    return struct;
  }
}
