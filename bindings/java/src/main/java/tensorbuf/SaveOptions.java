package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import tensorbuf.internal.Abi;
import tensorbuf.internal.MetadataEntry;
import tensorbuf.internal.Native;

/** Settings for saving or converting a file, which any number of saves can use. */
public final class SaveOptions {
  private int flags;
  private int dataType;
  private List<String> keptNames = List.of();

  private long maxShardBytes;

  /** Null keeps a converted file's own. */
  private List<MetadataEntry> metadata;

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
    metadata = new ArrayList<>();
    entries.forEach((key, value) -> metadata.add(new MetadataEntry(key, value, false, 0)));
    return this;
  }

  /** Adds to that, as {@link TensorWriter#addMetadata(String, String, DataType)} does. */
  public SaveOptions addMetadata(String key, String json, DataType type) {
    metadata = Objects.requireNonNullElseGet(metadata, ArrayList::new);
    metadata.add(new MetadataEntry(key, json, true, type.number()));
    return this;
  }

  /**
   * Splits a safetensors model into shards of at most this size, with Hugging Face's names and
   * index. The path may then be a folder.
   */
  public SaveOptions maxShardBytes(long limit) {
    maxShardBytes = Native.positive("limit", limit);
    return this;
  }

  MemorySegment toStruct(Arena arena) {
    MemorySegment struct = Native.sizedStruct(arena, Abi.SaveOptions.SIZE);
    struct.set(JAVA_INT, Abi.SaveOptions.FLAGS, flags);
    struct.set(JAVA_INT, Abi.SaveOptions.DTYPE, dataType);
    struct.set(ADDRESS, Abi.SaveOptions.KEEP_DTYPE, Native.cStrings(arena, "a pattern", keptNames));
    struct.set(JAVA_LONG, Abi.SaveOptions.KEEP_DTYPE_COUNT, keptNames.size());
    struct.set(JAVA_LONG, Abi.SaveOptions.MAX_SHARD_BYTES, maxShardBytes);
    if (metadata != null) {
      MemorySegment entries = arena.allocate(ADDRESS, metadata.size() + 1);
      for (int i = 0; i < metadata.size(); i++) {
        entries.setAtIndex(ADDRESS, i, metadata.get(i).toStruct(arena));
      }
      struct.set(ADDRESS, Abi.SaveOptions.METADATA, entries);
      struct.set(JAVA_LONG, Abi.SaveOptions.METADATA_COUNT, metadata.size());
    }
    return struct;
  }
}
