package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Library;
import tensorbuf.internal.Native;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Status;

/** The loaded library: its version, its threads, and what is live in it. */
public final class Tensorbuf {

  private Tensorbuf() {}

  /**
   * The library's version, such as "1.0.0". Like any use of this package it loads the library, so
   * call it before loading a plugin that has no other way to find libtensorbuf.so.1.
   */
  public static String version() {
    int version = Library.version();
    return version / 1_000_000 + "." + version / 1000 % 1000 + "." + version % 1000;
  }

  /** How many threads a large copy may use now, the caller's included. */
  public static int maxThreads() {
    return Raw.maxThreads();
  }

  /**
   * Caps those threads for the whole process. 1 starts none, and 0 restores the default. They never
   * outnumber the processors that the process may use.
   */
  public static void setMaxThreads(int count) {
    Status.check(Raw.setMaxThreads(count));
  }

  /** The references that have not been released, in every language. */
  public static long liveHandleCount() {
    return Raw.liveHandleCount();
  }

  /** The current totals. */
  public static MemoryStats memoryStats() {
    MemorySegment stats = Native.sizedStruct(Abi.MemoryStats.SIZE);
    Status.check(Raw.Critical.getMemoryStats(stats));
    return new MemoryStats(
        stats.get(JAVA_LONG, Abi.MemoryStats.LIVE_HANDLES),
        stats.get(JAVA_LONG, Abi.MemoryStats.LIVE_STORAGES),
        stats.get(JAVA_LONG, Abi.MemoryStats.ALLOCATED_BYTES),
        stats.get(JAVA_LONG, Abi.MemoryStats.PEAK_ALLOCATED_BYTES),
        stats.get(JAVA_LONG, Abi.MemoryStats.WRAPPED_BYTES),
        stats.get(JAVA_LONG, Abi.MemoryStats.MAPPED_BYTES));
  }

  /** A line for each live reference, to find leaks with. */
  public static List<String> describeLiveHandles() {
    long capacity = liveHandleCount();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment handles = arena.allocate(JAVA_LONG, capacity);
      long count = Native.result((_, out) -> Raw.listLiveHandles(handles, capacity, out));
      return handles
          .elements(JAVA_LONG)
          .limit(count)
          .map(handle -> Handles.describe(handle.get(JAVA_LONG, 0)))
          .filter(Objects::nonNull)
          .toList();
    }
  }
}
