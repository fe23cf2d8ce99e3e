package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tensorbuf.internal.Library;
import tensorbuf.internal.Native;

/** Native code may release Java's memory after the JVM has ended. */
class ExitTest {
  /** Leaves the last release to C's exit, as a plugin's static destructor does. */
  static final class User {
    public static void main(String[] args) throws Throwable {
      MethodHandle atExit =
          Native.link(
              Linker.nativeLinker().defaultLookup().find("__cxa_atexit").orElseThrow(),
              FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS));
      MemorySegment bytes = Arena.global().allocate(8);
      try (Storage storage = Storage.wrap(bytes, () -> System.out.print("too late"))) {
        long handle = Handles.give(storage);
        System.out.print(
            (int) atExit.invoke(Library.symbol("TB_Release"), handle, MemorySegment.NULL));
      }
      if (args[0].equals("exit")) {
        System.exit(0);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"return", "exit"})
  void releaseAfterTheEndCallsNoJava(String ending, @TempDir Path folder) throws Exception {
    assertEquals("0", Processes.java(folder, User.class.getName(), ending));
  }
}
