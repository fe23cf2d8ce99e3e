package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.NoSuchElementException;
import java.util.concurrent.CancellationException;

/** Turns statuses into exceptions, and back. */
final class Status {
  private static final MethodHandle GET_CODE = Native.function("TB_GetCode", JAVA_INT);
  private static final MethodHandle MESSAGE =
      Native.longFunction("TB_Message", JAVA_INT, ADDRESS, JAVA_LONG);
  private static final MethodHandle NEW_STATUS = Native.function("TB_NewStatus", JAVA_INT, ADDRESS);

  /** A call that opens {@code path}, writes a handle to {@code out} and returns a status. */
  interface OpenCall {
    int run(MemorySegment path, MemorySegment out) throws Throwable;
  }

  private Status() {}

  static void check(long status) {
    if (status != 0) {
      throw exception((int) status);
    }
  }

  /** The call's handle. Whatever goes wrong with a file is an IOException. */
  static long open(Path path, OpenCall call) throws IOException {
    String name = path.toFile().getPath();
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment out = scratch.allocate(JAVA_LONG);
      int status = (int) Native.call(() -> call.run(scratch.allocateFrom(name), out));
      if (status == 0) {
        return out.get(JAVA_LONG, 0);
      }
      throw switch (code(status)) {
        case Abi.CODE_NOT_FOUND -> new NoSuchFileException(name, null, message(status));
        case Abi.CODE_PERMISSION_DENIED -> new AccessDeniedException(name, null, message(status));
        default -> new IOException(message(status));
      };
    }
  }

  /** The status for a callback to return. It throws nothing, since that would end the JVM. */
  static int of(Throwable thrown) {
    int code = thrown instanceof OutOfMemoryError ? Abi.CODE_RESOURCE_EXHAUSTED : Abi.CODE_UNKNOWN;
    try (Arena scratch = Arena.ofConfined()) {
      return (int) NEW_STATUS.invokeExact(code, scratch.allocateFrom(thrown.toString()));
    } catch (Throwable noMessage) {
      return code;
    }
  }

  private static RuntimeException exception(int status) {
    String message = message(status);
    return switch (code(status)) {
      case Abi.CODE_CANCELLED -> new CancellationException(message);
      case Abi.CODE_INVALID_ARGUMENT -> new IllegalArgumentException(message);
      case Abi.CODE_NOT_FOUND -> new NoSuchElementException(message);
      case Abi.CODE_OUT_OF_RANGE -> new IndexOutOfBoundsException(message);
      case Abi.CODE_UNIMPLEMENTED -> new UnsupportedOperationException(message);
      case Abi.CODE_DATA_LOSS -> new UncheckedIOException(message, new IOException(message));
      case Abi.CODE_RESOURCE_EXHAUSTED -> throw new OutOfMemoryError(message);
      default -> new IllegalStateException(message);
    };
  }

  private static int code(int status) {
    return (int) Native.call(() -> (int) GET_CODE.invokeExact(status));
  }

  private static String message(int status) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment text = scratch.allocate(Abi.MESSAGE_CAPACITY);
      Native.call(() -> (long) MESSAGE.invokeExact(status, text, text.byteSize()));
      return text.getString(0);
    }
  }
}
