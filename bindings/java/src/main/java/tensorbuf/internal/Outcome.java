package tensorbuf.internal;

/** A copy of a status, to keep for longer than the library keeps its message. */
public record Outcome(int code, String message) {
  private static final Outcome SUCCESS = new Outcome(0, "");

  public static Outcome of(int status) {
    return status == 0 ? SUCCESS : new Outcome(Status.code(status), Status.message(status));
  }

  public void check() {
    if (code != 0) {
      throw Status.exception(code, message);
    }
  }
}
