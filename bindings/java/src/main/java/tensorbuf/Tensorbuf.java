package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.List;
import java.util.Objects;

/** The loaded library: its version, and what is live in it. */
public final class Tensorbuf {
  private static final int STATS_SIZE = 56;

  private static final MethodHandle LIVE_COUNT = Native.longFunction("TB_LiveHandleCount");
  private static final MethodHandle STATS = Native.critical("TB_GetMemoryStats", ADDRESS);
  private static final MethodHandle LIST =
      Native.function("TB_ListLiveHandles", ADDRESS, JAVA_LONG, ADDRESS);

  private Tensorbuf() {}

  /**
   * The library's version, such as "0.1.0". Like any use of this package it loads the library, so
   * call it before loading a plugin that has no other way to find libtensorbuf.so.1.
   */
  public static String version() {
    int version = Library.version();
    return version / 1_000_000 + "." + version / 1000 % 1000 + "." + version % 1000;
  }

  /** The references that have not been released, in every language. */
  public static long liveHandleCount() {
    return Native.call(() -> (long) LIVE_COUNT.invokeExact());
  }

  /** The current totals. */
  public static MemoryStats memoryStats() {
    MemorySegment stats = Native.sizedStruct(STATS_SIZE);
    Status.check(Native.call(() -> (int) STATS.invokeExact(stats)));
    long[] fields = stats.toArray(JAVA_LONG);
    return new MemoryStats(fields[1], fields[2], fields[3], fields[4], fields[5], fields[6]);
  }

  /** A line for each live reference, to find leaks with. */
  public static List<String> describeLiveHandles() {
    long capacity = liveHandleCount();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment handles = arena.allocate(JAVA_LONG, capacity);
      long count = Native.result((_, out) -> (int) LIST.invokeExact(handles, capacity, out));
      return handles
          .elements(JAVA_LONG)
          .limit(count)
          .map(handle -> Handles.describe(handle.get(JAVA_LONG, 0)))
          .filter(Objects::nonNull)
          .toList();
    }
  }
}
