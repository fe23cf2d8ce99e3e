package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

/**
 * One handle, released once: when it is closed and no call is using it, or when it is collected.
 * The number never leaves the package, so pointers from it are valid between {@link #enter} and
 * {@link #exit}.
 */
final class Ownership {
  private static final MethodHandle RELEASE = Native.function("TB_Release", JAVA_LONG);
  private static final AtomicIntegerFieldUpdater<Ownership> USERS =
      AtomicIntegerFieldUpdater.newUpdater(Ownership.class, "users");

  private final long handle;
  private final Cleaner.Cleanable release;

  /** The running calls, and one more until closed. */
  private volatile int users = 1;

  private volatile boolean closed;
  private volatile StringDraft strings;
  private Views views;

  Ownership(long handle) {
    this.handle = handle;
    this.release = Cleaners.register(this, () -> release(handle));
  }

  static void release(long handle) {
    Status.check(Native.call(() -> (int) RELEASE.invokeExact(handle)));
  }

  long enter() {
    USERS.incrementAndGet(this);
    try {
      requireOpen();
      if (strings != null) {
        strings.flush(handle);
      }
      return handle;
    } catch (Throwable e) {
      exit();
      throw e;
    }
  }

  void exit() {
    if (USERS.decrementAndGet(this) == 0) {
      release.clean();
    }
    Reference.reachabilityFence(this);
  }

  /** The handle, for a blocking call that closing must interrupt. */
  long unguarded() {
    requireOpen();
    return handle;
  }

  /** Whether the caller, who has entered, is alone in that. */
  boolean hasOneCall() {
    return users == 2;
  }

  /** The draft of a string tensor, which all its typed forms share. */
  synchronized StringDraft strings() {
    if (strings == null) {
      strings = new StringDraft();
    }
    return strings;
  }

  synchronized MemorySegment expose(long address, long size, boolean readOnly) {
    requireOpen();
    if (views == null) {
      views = new Views(this);
    }
    return views.of(address, size, readOnly);
  }

  boolean isClosed() {
    return closed;
  }

  void close() {
    synchronized (this) {
      if (closed) {
        return;
      }
      if (views != null) {
        views.close();
      }
      closed = true;
    }
    exit();
  }

  void requireOpen() {
    if (closed) {
      throw new IllegalStateException("already closed");
    }
  }
}
