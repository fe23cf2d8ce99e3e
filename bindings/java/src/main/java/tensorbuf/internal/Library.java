package tensorbuf.internal;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.function.Function;

/** Finds the process's libtensorbuf, or loads the jar's. */
public final class Library {
  /** The TB_VERSION that has every function that this package calls. */
  public static final int REQUIRED_VERSION = Abi.VERSION;

  private static final String SONAME = "libtensorbuf.so.1";
  private static final int RTLD_NOW = 2;
  private static final int RTLD_NOLOAD = 4;

  // SymbolLookup can neither ask whether a library is loaded nor say why loading failed.
  private static final MethodHandle DLOPEN =
      Native.libc("dlopen", FunctionDescriptor.of(JAVA_LONG, ADDRESS, JAVA_INT));
  private static final MethodHandle DLSYM =
      Native.libc("dlsym", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, ADDRESS));
  private static final MethodHandle DLERROR =
      Native.libc("dlerror", FunctionDescriptor.of(JAVA_LONG));

  private static final long MODULE = load();

  private Library() {}

  public static MemorySegment symbol(String name) {
    return symbol(MODULE, name);
  }

  public static int version() {
    return version(MODULE);
  }

  private static long load() {
    long loaded = dlopen(arena -> arena.allocateFrom(SONAME), RTLD_NOW | RTLD_NOLOAD);
    return loaded != 0 && version(loaded) >= REQUIRED_VERSION ? loaded : loadBundled();
  }

  // The loader records the SONAME, so plugins that are loaded later bind to this copy.
  private static long loadBundled() {
    String platform =
        System.getProperty("os.name").toLowerCase(Locale.ROOT)
            + "-"
            + System.getProperty("os.arch");
    try (InputStream bundled =
        Library.class.getResourceAsStream("/tensorbuf/" + platform + "/" + SONAME)) {
      if (bundled == null) {
        throw new UnsatisfiedLinkError("this jar has no " + SONAME + " for " + platform);
      }
      Path file = Files.createTempFile("libtensorbuf", ".so");
      try {
        try (OutputStream out = Files.newOutputStream(file)) {
          bundled.transferTo(out);
        }
        long module = dlopen(arena -> NativePaths.cString(arena, file), RTLD_NOW);
        if (module == 0) {
          throw new UnsatisfiedLinkError(
              "cannot load "
                  + file
                  + ": "
                  + Native.text(Native.call(() -> (long) DLERROR.invokeExact())));
        }
        return module;
      } finally {
        Files.delete(file);
      }
    } catch (IOException e) {
      throw new UnsatisfiedLinkError("cannot unpack " + SONAME + " into java.io.tmpdir: " + e);
    }
  }

  private static int version(long module) {
    MethodHandle version =
        Native.link(symbol(module, "TB_Version"), FunctionDescriptor.of(JAVA_INT));
    return (int) Native.call(() -> (int) version.invokeExact());
  }

  private static long dlopen(Function<Arena, MemorySegment> name, int flags) {
    try (Arena arena = Arena.ofConfined()) {
      return Native.call(() -> (long) DLOPEN.invokeExact(name.apply(arena), flags));
    }
  }

  private static MemorySegment symbol(long module, String name) {
    try (Arena arena = Arena.ofConfined()) {
      long address = Native.call(() -> (long) DLSYM.invokeExact(module, arena.allocateFrom(name)));
      if (address == 0) {
        throw new UnsatisfiedLinkError("the loaded " + SONAME + " has no " + name);
      }
      return MemorySegment.ofAddress(address);
    }
  }
}
