package tensorbuf.internal;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;

/** Turns statuses into exceptions, and back. */
public final class Status {

  /** Causes can form a ring. */
  private static final int MAX_CAUSES = 8;

  /** A call that opens {@code path}, writes a handle to {@code out} and returns a status. */
  public interface OpenCall {
    int run(MemorySegment path, MemorySegment out) throws Throwable;
  }

  private Status() {}

  public static void check(long status) {
    if (status != 0) {
      throw exception(code((int) status), message((int) status));
    }
  }

  private static boolean isTimeout(long status) {
    return status != 0 && code((int) status) == Abi.CODE_DEADLINE_EXCEEDED;
  }

  /** Whether it is the wait's own timeout, and not the awaited work's. */
  public static boolean ranOutOfTime(long status) {
    return status == Abi.STATUS_TIMED_OUT;
  }

  /** For a wait with a timeout. */
  public static void checkWait(long status) throws TimeoutException {
    if (isTimeout(status)) {
      throw new TimeoutException(message((int) status));
    }
    check(status);
  }

  /** The call's handle. Whatever goes wrong with a file is an IOException. */
  public static long open(Path path, OpenCall call) throws IOException {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment out = scratch.allocate(JAVA_LONG);
      int status = (int) Native.call(() -> call.run(NativePaths.cString(scratch, path), out));
      if (status != 0) {
        throw ioException(path, status);
      }
      return out.get(JAVA_LONG, 0);
    }
  }

  /** For opening a file's bytes, where whatever is wrong with them is an IOException. */
  public static void checkOpen(long status) throws IOException {
    if (status != 0 && code((int) status) != Abi.CODE_INVALID_ARGUMENT) {
      throw ioException(null, (int) status);
    }
    check(status);
  }

  /**
   * For loading a file's or a proto's tensor: input that is over a limit must not raise an Error.
   */
  public static void checkLoad(long status) {
    switch (code((int) status)) {
      case Abi.CODE_RESOURCE_EXHAUSTED, Abi.CODE_UNAVAILABLE ->
          throw uncheckedIoException(message((int) status));
      default -> check(status);
    }
  }

  /** For writing, where what the system refuses is an IOException and misuse is not. */
  public static void checkWrite(long status) throws IOException {
    switch (code((int) status)) {
      case Abi.CODE_PERMISSION_DENIED, Abi.CODE_RESOURCE_EXHAUSTED, Abi.CODE_UNAVAILABLE ->
          throw ioException(null, (int) status);
      default -> check(status);
    }
  }

  /** The same for a call that looks up {@code path}, which may be null if it is unknown. */
  public static void checkSave(Path path, long status) throws IOException {
    switch (code((int) status)) {
      case Abi.CODE_NOT_FOUND, Abi.CODE_PERMISSION_DENIED -> throw ioException(path, (int) status);
      default -> checkWrite(status);
    }
  }

  /** The status for a callback to return. It throws nothing, since that would end the JVM. */
  public static int of(Throwable thrown) {
    return of(thrown, Abi.CODE_UNKNOWN);
  }

  /** The same with a code for an exception that has none of its own. */
  public static int of(Throwable thrown, int otherwise) {
    try (Arena scratch = Arena.ofConfined()) {
      Throwable cause = thrown instanceof CompletionException ? thrown.getCause() : thrown;
      String message = withCauses(Objects.requireNonNullElse(cause, thrown));
      return Raw.newStatus(codeOf(cause, otherwise), scratch.allocateFrom(message));
    } catch (Throwable noMessage) {
      return thrown instanceof OutOfMemoryError ? Abi.CODE_RESOURCE_EXHAUSTED : Abi.CODE_UNKNOWN;
    }
  }

  public static RuntimeException exception(int code, String message) {
    return switch (code) {
      case Abi.CODE_CANCELLED -> new CancellationException(message);
      case Abi.CODE_INVALID_ARGUMENT, Abi.CODE_ALREADY_EXISTS ->
          new IllegalArgumentException(message);
      case Abi.CODE_NOT_FOUND -> new NoSuchElementException(message);
      case Abi.CODE_OUT_OF_RANGE -> new IndexOutOfBoundsException(message);
      case Abi.CODE_UNIMPLEMENTED -> new UnsupportedOperationException(message);
      case Abi.CODE_DATA_LOSS -> uncheckedIoException(message);
      case Abi.CODE_RESOURCE_EXHAUSTED -> throw new OutOfMemoryError(message);
      default -> new IllegalStateException(message);
    };
  }

  private static String withCauses(Throwable thrown) {
    return Stream.iterate(thrown, Objects::nonNull, Throwable::getCause)
        .limit(MAX_CAUSES)
        .map(Throwable::toString)
        .reduce((text, cause) -> text.contains(cause) ? text : text + "; caused by " + cause)
        .orElseThrow();
  }

  private static int codeOf(Throwable thrown, int otherwise) {
    return switch (thrown) {
      case OutOfMemoryError _ -> Abi.CODE_RESOURCE_EXHAUSTED;
      case CancellationException _ -> Abi.CODE_CANCELLED;
      case UnsupportedOperationException _ -> Abi.CODE_UNIMPLEMENTED;
      case null, default -> otherwise;
    };
  }

  private static IOException ioException(Path path, int status) {
    String file = Objects.toString(path, null);
    return switch (code(status)) {
      case Abi.CODE_NOT_FOUND -> new NoSuchFileException(file, null, message(status));
      case Abi.CODE_PERMISSION_DENIED -> new AccessDeniedException(file, null, message(status));
      default -> new IOException(message(status));
    };
  }

  private static UncheckedIOException uncheckedIoException(String message) {
    return new UncheckedIOException(message, new IOException(message));
  }

  public static int code(int status) {
    return Raw.getCode(status);
  }

  public static String message(int status) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment text = scratch.allocate(Abi.MESSAGE_CAPACITY);
      Raw.message(status, text, text.byteSize());
      return text.getString(0);
    }
  }
}
