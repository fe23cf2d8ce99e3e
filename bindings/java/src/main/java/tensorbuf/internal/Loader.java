package tensorbuf.internal;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_16LE;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;

/**
 * The system's loader. SymbolLookup can neither ask whether a library is loaded nor say why loading
 * failed. A module or an address of 0 is none.
 */
abstract class Loader {
  private final MethodHandle findSymbol;

  private Loader(String findSymbol) {
    this.findSymbol =
        Native.system(findSymbol, FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, ADDRESS));
  }

  static Loader ofThisSystem() {
    return Native.IS_WINDOWS ? new Windows() : new Linux();
  }

  abstract String systemName(Arena arena);

  abstract String fileName();

  abstract long findLoaded(Arena arena);

  /** Plugins that are loaded later, and ask for the library by name, get this copy. */
  abstract long load(Arena arena, byte[] library) throws IOException;

  final long findSymbol(Arena arena, long module, String name) {
    return Native.call(() -> (long) findSymbol.invokeExact(module, arena.allocateFrom(name)));
  }

  private static final class Linux extends Loader {
    private static final int RTLD_NOW = 2;
    private static final int RTLD_NOLOAD = 4;
    private final MethodHandle dlopen =
        Native.system("dlopen", FunctionDescriptor.of(JAVA_LONG, ADDRESS, JAVA_INT));
    private final MethodHandle dlerror = Native.system("dlerror", FunctionDescriptor.of(JAVA_LONG));

    Linux() {
      super("dlsym");
    }

    @Override
    String systemName(Arena arena) {
      return findSymbol(arena, 0, "gnu_get_libc_version") != 0 ? "linux" : "linux-musl";
    }

    @Override
    String fileName() {
      return "libtensorbuf.so.1";
    }

    @Override
    long findLoaded(Arena arena) {
      return open(arena.allocateFrom(fileName()), RTLD_NOW | RTLD_NOLOAD);
    }

    @Override
    long load(Arena arena, byte[] library) throws IOException {
      Path file = Files.createTempFile("libtensorbuf", ".so");
      try {
        long module = open(NativePaths.cString(arena, Files.write(file, library)), RTLD_NOW);
        if (module == 0) {
          String reason = Native.text(Native.call(() -> (long) dlerror.invokeExact()));
          throw new UnsatisfiedLinkError("cannot load " + file + ": " + reason);
        }
        return module;
      } finally {
        Files.delete(file);
      }
    }

    private long open(MemorySegment name, int flags) {
      return Native.call(() -> (long) dlopen.invokeExact(name, flags));
    }
  }

  private static final class Windows extends Loader {
    Windows() {
      super("GetProcAddress");
    }

    @Override
    String systemName(Arena arena) {
      return "windows";
    }

    @Override
    String fileName() {
      return "tensorbuf.dll";
    }

    @Override
    long findLoaded(Arena arena) {
      return call("GetModuleHandleW", arena, fileName());
    }

    // A DLL cannot be removed while it is loaded, so all runs share one file, named by its bytes.
    @Override
    long load(Arena arena, byte[] library) throws IOException {
      String name = "tensorbuf-" + Integer.toHexString(Arrays.hashCode(library));
      Path folder = Files.createDirectories(Path.of(System.getProperty("java.io.tmpdir"), name));
      Path file = folder.resolve(fileName()).toAbsolutePath();
      if (!holds(file, library)) {
        Path written = Files.write(folder.resolve(ProcessHandle.current().pid() + ".new"), library);
        try {
          Files.move(written, file, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
          Files.delete(written);
          if (!holds(file, library)) {
            throw e;
          }
        }
      }
      long module = call("LoadLibraryW", arena, file.toString());
      if (module == 0) {
        throw new UnsatisfiedLinkError("cannot load " + file);
      }
      return module;
    }

    private static boolean holds(Path file, byte[] bytes) throws IOException {
      return Files.exists(file) && Arrays.equals(Files.readAllBytes(file), bytes);
    }

    private static long call(String function, Arena arena, String text) {
      MethodHandle handle = Native.system(function, FunctionDescriptor.of(JAVA_LONG, ADDRESS));
      return Native.call(() -> (long) handle.invokeExact(arena.allocateFrom(text, UTF_16LE)));
    }
  }
}
