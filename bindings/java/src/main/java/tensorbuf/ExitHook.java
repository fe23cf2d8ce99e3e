package tensorbuf;

import java.lang.invoke.MethodHandle;

/** Keeps the library from calling Java once the JVM has ended, which would abort the process. */
final class ExitHook {
  private static final MethodHandle PREPARE = Native.function("TB_PrepareForExit");

  static {
    try {
      Runtime.getRuntime().addShutdownHook(new Thread(ExitHook::prepare, "tensorbuf exit"));
    } catch (IllegalStateException alreadyShuttingDown) {
      prepare();
    }
  }

  private ExitHook() {}

  /** The class's initializer does the work, once. */
  static void install() {}

  private static void prepare() {
    Status.check(Native.call(() -> (int) PREPARE.invokeExact()));
  }
}
