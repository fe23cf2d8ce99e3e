package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tensorbuf.internal.Library;
import tensorbuf.internal.Native;

/** Each case runs {@link Host} in a new JVM, since a process loads the library only once. */
class LoadingTest {
  private static final Path SOURCES = Processes.ROOT.resolve("bindings/java/src/test/c");
  private static final Path LIBRARY = Processes.ROOT.resolve("build/lib/libtensorbuf.so.1");
  private static final String WORKS = "plugin gave 42.0\nfreed on another thread: true\n";

  @TempDir static Path folder;

  /** Takes steps from its arguments: "java", a library to load, or a plugin to trade with. */
  @SuppressWarnings("restricted")
  static final class Host {
    public static void main(String[] steps) throws Throwable {
      for (String step : steps) {
        if (step.equals("java")) {
          System.out.println("version " + Tensorbuf.version());
        } else {
          SymbolLookup library = SymbolLookup.libraryLookup(Path.of(step), Arena.global());
          if (library.find("MakeTensor").isPresent()) {
            trade(library);
          }
        }
      }
    }

    private static void trade(SymbolLookup plugin) throws Throwable {
      MethodHandle make =
          Native.link(plugin.find("MakeTensor").orElseThrow(), FunctionDescriptor.of(JAVA_LONG));
      try (RawTensor tensor = Handles.adopt((long) make.invokeExact(), RawTensor.class)) {
        System.out.println("plugin gave " + tensor.as(TFloat32.class).getFloat());
      }
      Thread main = Thread.currentThread();
      Runnable report =
          () -> System.out.println("freed on another thread: " + (Thread.currentThread() != main));
      long handle;
      try (Storage storage = Storage.wrap(Arena.ofAuto().allocate(8), report)) {
        handle = Handles.give(storage);
      }
      Native.link(
              plugin.find("ReleaseOnNewThread").orElseThrow(),
              FunctionDescriptor.of(JAVA_LONG, JAVA_LONG))
          .invoke(handle);
    }
  }

  /** Uses the plugin's delegate, and ends while two fences are awaited. */
  @SuppressWarnings("restricted")
  static final class DeviceHost {
    public static void main(String[] args) throws Throwable {
      Fence.Pair late = Fence.create();
      Fence.Pair never = Fence.create();
      SymbolLookup plugin = SymbolLookup.libraryLookup(Path.of("plugin.so"), Arena.global());
      MethodHandle make =
          Native.link(plugin.find("MakeDelegate").orElseThrow(), FunctionDescriptor.of(JAVA_LONG));
      try (Delegate delegate = Handles.adopt((long) make.invokeExact(), Delegate.class);
          Storage storage = delegate.adopt(0, 4)) {
        System.out.println("plugin's delegate gave " + storage.data().get(JAVA_BYTE, 3));
      }
      late.fence().toFuture();
      never.fence().toFuture();
      Native.link(
              plugin.find("SignalAtExit").orElseThrow(),
              FunctionDescriptor.of(JAVA_LONG, JAVA_LONG))
          .invoke(Handles.give(late.signal()));
    }
  }

  @BeforeAll
  static void compile() throws Exception {
    String include = "-I" + Processes.ROOT.resolve("include");
    Processes.run(
        folder,
        "cc",
        "-shared",
        "-fPIC",
        "-pthread",
        "-Wall",
        "-Wextra",
        "-Werror",
        include,
        SOURCES.resolve("plugin.c"),
        LIBRARY,
        "-o",
        "plugin.so");
    Processes.run(
        folder,
        "cc",
        "-shared",
        "-fPIC",
        "-Wl,-soname,libtensorbuf.so.1",
        include,
        SOURCES.resolve("old_library.c"),
        "-o",
        "old.so");
  }

  private static String host(Object... steps) throws Exception {
    return Processes.java(
        folder, Stream.concat(Stream.of(Host.class.getName()), Stream.of(steps)).toArray());
  }

  @Test
  void laterPluginUsesTheJarsLibrary() throws Exception {
    assertEquals("version " + Tensorbuf.version() + "\n" + WORKS, host("java", "plugin.so"));
  }

  @Test
  void packageUsesTheLibraryThatIsAlreadyLoaded() throws Exception {
    assertEquals(WORKS, host(LIBRARY, "plugin.so"));
  }

  @Test
  void pluginsDelegateWorksAndItsFenceMayEndAfterTheJvm() throws Exception {
    assertEquals(
        "plugin's delegate gave 7\nsignalled after the JVM\n",
        Processes.java(folder, DeviceHost.class.getName()));
  }

  @Test
  void libraryThatIsTooOldIsPassedOver() throws Exception {
    assertEquals("version " + Tensorbuf.version() + "\n", host("old.so", "java"));
  }

  @Test
  void packageAsksForTheVersionThatItCarries() {
    assertEquals(Library.REQUIRED_VERSION, Library.version());
    assertEquals(System.getProperty("tensorbuf.version"), Tensorbuf.version());
  }
}
