package tensorbuf.internal;

/** Keeps the library from calling Java once the JVM has ended, which would abort the process. */
public final class ExitHook {

  static {
    try {
      Runtime.getRuntime().addShutdownHook(new Thread(ExitHook::prepare, "tensorbuf exit"));
    } catch (IllegalStateException alreadyShuttingDown) {
      prepare();
    }
  }

  private ExitHook() {}

  /** The class's initializer does the work, once. */
  public static void install() {}

  private static void prepare() {
    Status.check(Raw.prepareForExit());
  }
}
