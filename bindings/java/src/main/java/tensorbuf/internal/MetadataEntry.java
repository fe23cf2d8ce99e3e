package tensorbuf.internal;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A TB_Metadata for a writer. */
public record MetadataEntry(String key, String text, boolean isJson, int dtype) {
  public MemorySegment toStruct(Arena arena) {
    MemorySegment struct = Native.sizedStruct(arena, Abi.Metadata.SIZE);
    struct.set(ADDRESS, Abi.Metadata.KEY, Native.cString(arena, "key", key));
    struct.set(ADDRESS, Abi.Metadata.VALUE, Native.cString(arena, "value", text));
    struct.set(JAVA_INT, Abi.Metadata.IS_JSON, isJson ? 1 : 0);
    struct.set(JAVA_INT, Abi.Metadata.DTYPE, dtype);
    return struct;
  }
}
