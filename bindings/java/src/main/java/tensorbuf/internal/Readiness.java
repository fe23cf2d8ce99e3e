package tensorbuf.internal;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import tensorbuf.Access;

/**
 * Waits until the host may use a tensor's bytes. Each method takes a handle that its caller keeps
 * open. The bytes can turn stale at any moment.
 */
public final class Readiness {
  public static final long NO_TIMEOUT = -1;

  private static final long MIN_PAUSE_NANOS = 1_000_000;
  private static final long MAX_PAUSE_NANOS = 50_000_000;

  private static final VarHandle LONG = JAVA_LONG.varHandle();
  private static final MemorySegment UNREADY_COUNT =
      Native.MEMORY.asSlice(Raw.unreadyCountAddress(), Long.BYTES);

  private Readiness() {}

  /** Whether any address that was once ready may be read now, with no call. */
  public static boolean isEverythingReady() {
    return (long) LONG.getAcquire(UNREADY_COUNT, 0L) == 0;
  }

  /** The address of a contiguous tensor's bytes if they are ready now, and otherwise 0. */
  public static long peek(long tensor, Access access) throws Throwable {
    return access == Access.READ
        ? Raw.Critical.tensorData(tensor)
        : Raw.Critical.tensorMutableData(tensor);
  }

  /**
   * Does the waiting for a function that would otherwise do it by itself, deaf to interrupts and
   * pinning a virtual thread's carrier.
   */
  public static void prepare(long tensor, Access access) throws Throwable {
    Status.check(prepare(tensor, access, NO_TIMEOUT));
  }

  /** The status of a wait, for any layout. The library is told of a write that is to follow. */
  public static long await(long tensor, Access access, long nanos) throws Throwable {
    long status = prepare(tensor, access, nanos);
    return status != 0 ? status : claim(tensor, access, nanos, MemorySegment.NULL);
  }

  /** Waits likewise, then gives the address of a contiguous tensor's bytes. */
  public static long address(long tensor, Access access) throws Throwable {
    prepare(tensor, access);
    return Native.result((_, out) -> claim(tensor, access, NO_TIMEOUT, out));
  }

  /**
   * Follows a write that Java made itself. Another thread may have copied the bytes to a device, or
   * cleared the changed flag, since the write was announced.
   */
  public static void confirmWrite(long tensor) throws Throwable {
    Status.check(Raw.Critical.tensorSetChanged(tensor, 1));
  }

  public static int number(Access access) {
    return switch (access) {
      case READ -> Abi.ACCESS_READ;
      case WRITE -> Abi.ACCESS_WRITE;
      case OVERWRITE -> Abi.ACCESS_OVERWRITE;
    };
  }

  private static int claim(long tensor, Access access, long nanos, MemorySegment out)
      throws Throwable {
    return access == Access.READ
        ? Raw.tensorWaitForReadReady(tensor, nanos, out)
        : Raw.tensorWaitForWriteReady(tensor, nanos, out);
  }

  private static long prepare(long tensor, Access access, long nanos) throws Throwable {
    if (peek(tensor, access) != 0) {
      return 0;
    }
    if (!Thread.currentThread().isVirtual()) {
      return Interruptible.await(
          nanos, slice -> Raw.tensorWaitForAccess(tensor, number(access), slice));
    }
    long start = System.nanoTime();
    return Interruptible.await(nanos, slice -> park(tensor, access, slice, start));
  }

  /** Has a platform thread wait. If many are doing so already, it only looks and then pauses. */
  private static long park(long tensor, Access access, long nanos, long start) throws Throwable {
    // For stale bytes even a look runs the delegate, whose failure only a true waiter learns.
    if (Raw.Critical.tensorIsStale(tensor) != 1) {
      int status = Raw.tensorWaitForAccess(tensor, number(access), 0L);
      if (nanos == 0 || !Status.ranOutOfTime(status)) {
        return status;
      }
      if (Blocking.isCrowded()) {
        long waited = System.nanoTime() - start;
        Blocking.pause(Math.min(nanos, Math.clamp(waited / 8, MIN_PAUSE_NANOS, MAX_PAUSE_NANOS)));
        return status;
      }
    }
    return Blocking.call(() -> Raw.tensorWaitForAccess(tensor, number(access), nanos));
  }
}
