package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * Waits until the host may use a tensor's bytes. Each method takes a handle that its caller keeps
 * open. No address is remembered, since the bytes can turn stale at any moment.
 */
final class Readiness {
  static final long NO_TIMEOUT = -1;

  static final MethodHandle VERSION = Native.getter("TB_TensorVersion", JAVA_LONG);
  static final MethodHandle HAS_CHANGED = Native.critical("TB_TensorHasChanged", JAVA_LONG);
  static final MethodHandle SET_CHANGED =
      Native.critical("TB_TensorSetChanged", JAVA_LONG, JAVA_INT);
  static final MethodHandle IS_STALE = Native.critical("TB_TensorIsStale", JAVA_LONG);
  static final MethodHandle SET_STALE = Native.function("TB_TensorSetStale", JAVA_LONG);
  static final MethodHandle ATTACH =
      Native.function("TB_TensorAttachFence", JAVA_LONG, JAVA_LONG, JAVA_INT, ADDRESS);

  private static final MethodHandle WAIT =
      Native.function("TB_TensorWaitForAccess", JAVA_LONG, JAVA_INT, JAVA_LONG);
  private static final MethodHandle WAIT_FOR_READ =
      Native.function("TB_TensorWaitForReadReady", JAVA_LONG, JAVA_LONG, ADDRESS);
  private static final MethodHandle WAIT_FOR_WRITE =
      Native.function("TB_TensorWaitForWriteReady", JAVA_LONG, JAVA_LONG, ADDRESS);
  private static final MethodHandle DATA = Native.getter("TB_TensorData", JAVA_LONG);
  private static final MethodHandle MUTABLE_DATA = Native.getter("TB_TensorMutableData", JAVA_LONG);

  private static final long MIN_PAUSE_NANOS = 1_000_000;
  private static final long MAX_PAUSE_NANOS = 50_000_000;

  private Readiness() {}

  /** The address of a contiguous tensor's bytes if they are ready now, and otherwise 0. */
  static long peek(long tensor, Access access) throws Throwable {
    return access == Access.READ
        ? (long) DATA.invokeExact(tensor)
        : (long) MUTABLE_DATA.invokeExact(tensor);
  }

  /**
   * Does the waiting for a function that would otherwise do it by itself, deaf to interrupts and
   * pinning a virtual thread's carrier.
   */
  static void prepare(long tensor, Access access) throws Throwable {
    Status.check(prepare(tensor, access, NO_TIMEOUT));
  }

  /** The status of a wait, for any layout. The library is told of a write that is to follow. */
  static long await(long tensor, Access access, long nanos) throws Throwable {
    long status = prepare(tensor, access, nanos);
    return status != 0 ? status : claim(tensor, access, nanos, MemorySegment.NULL);
  }

  /** Waits likewise, then gives the address of a contiguous tensor's bytes. */
  static long address(long tensor, Access access) throws Throwable {
    prepare(tensor, access);
    return Native.result((_, out) -> claim(tensor, access, NO_TIMEOUT, out));
  }

  /**
   * Follows a write that Java made itself. Another thread may have copied the bytes to a device, or
   * cleared the changed flag, since the write was announced.
   */
  static void confirmWrite(long tensor) throws Throwable {
    Status.check((int) SET_CHANGED.invokeExact(tensor, 1));
  }

  private static int claim(long tensor, Access access, long nanos, MemorySegment out)
      throws Throwable {
    return access == Access.READ
        ? (int) WAIT_FOR_READ.invokeExact(tensor, nanos, out)
        : (int) WAIT_FOR_WRITE.invokeExact(tensor, nanos, out);
  }

  private static long prepare(long tensor, Access access, long nanos) throws Throwable {
    if (peek(tensor, access) != 0) {
      return 0;
    }
    if (!Thread.currentThread().isVirtual()) {
      return Interruptible.await(
          nanos, slice -> (int) WAIT.invokeExact(tensor, access.number, slice));
    }
    long start = System.nanoTime();
    return Interruptible.await(nanos, slice -> park(tensor, access, slice, start));
  }

  /** Has a platform thread wait. If many are doing so already, it only looks and then pauses. */
  private static long park(long tensor, Access access, long nanos, long start) throws Throwable {
    // For stale bytes even a look runs the delegate, whose failure only a true waiter learns.
    if ((int) IS_STALE.invokeExact(tensor) != 1) {
      int status = (int) WAIT.invokeExact(tensor, access.number, 0L);
      if (nanos == 0 || !Status.ranOutOfTime(status)) {
        return status;
      }
      if (Blocking.isCrowded()) {
        long waited = System.nanoTime() - start;
        Blocking.pause(Math.min(nanos, Math.clamp(waited / 8, MIN_PAUSE_NANOS, MAX_PAUSE_NANOS)));
        return status;
      }
    }
    return Blocking.call(() -> (int) WAIT.invokeExact(tensor, access.number, nanos));
  }
}
