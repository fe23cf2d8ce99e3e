package tensorbuf.internal;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Finds the process's libtensorbuf, or loads the jar's. */
public final class Library {
  /** The TB_VERSION that has every function that this package calls. */
  public static final int REQUIRED_VERSION = Abi.VERSION;

  private static final Loader LOADER = Loader.ofThisSystem();
  private static final long MODULE = load();

  private Library() {}

  public static MemorySegment symbol(String name) {
    return symbol(MODULE, name);
  }

  public static int version() {
    return version(MODULE);
  }

  private static long load() {
    try (Arena arena = Arena.ofConfined()) {
      long loaded = LOADER.findLoaded(arena);
      return loaded != 0 && version(loaded) >= REQUIRED_VERSION ? loaded : loadBundled(arena);
    }
  }

  private static long loadBundled(Arena arena) {
    String name = LOADER.fileName();
    String platform = LOADER.systemName(arena) + "-" + System.getProperty("os.arch");
    try (InputStream bundled =
        Library.class.getResourceAsStream("/tensorbuf/" + platform + "/" + name)) {
      if (bundled == null) {
        throw new UnsatisfiedLinkError("this jar has no " + name + " for " + platform);
      }
      return LOADER.load(arena, bundled.readAllBytes());
    } catch (IOException e) {
      throw new UnsatisfiedLinkError("cannot unpack " + name + " into java.io.tmpdir: " + e);
    }
  }

  private static int version(long module) {
    MethodHandle version =
        Native.link(symbol(module, "TB_Version"), FunctionDescriptor.of(JAVA_INT));
    return (int) Native.call(() -> (int) version.invokeExact());
  }

  private static MemorySegment symbol(long module, String name) {
    try (Arena arena = Arena.ofConfined()) {
      long address = LOADER.findSymbol(arena, module, name);
      if (address == 0) {
        throw new UnsatisfiedLinkError("the loaded " + LOADER.fileName() + " has no " + name);
      }
      return MemorySegment.ofAddress(address);
    }
  }
}
