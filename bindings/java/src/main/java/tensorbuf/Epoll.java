package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Waits for any of many descriptors, which Java's selectors cannot take. It is never closed. */
final class Epoll {
  private static final int EPOLL_CLOEXEC = 0x80000;
  private static final int EPOLL_CTL_ADD = 1;
  private static final int EPOLL_CTL_DEL = 2;
  private static final int EPOLLIN = 1;

  // An epoll_event is 32 bits of events, then 64 of data at offset 4 on x86-64 and 8 elsewhere.
  // The word at offset 8 is part of the data in both layouts.
  private static final int EVENT_BYTES = 16;
  private static final int EVENT_DESCRIPTOR = 8;

  private static final MethodHandle CREATE =
      Native.libc("epoll_create1", FunctionDescriptor.of(JAVA_INT, JAVA_INT));
  private static final MethodHandle CONTROL =
      Native.libc(
          "epoll_ctl", FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT, JAVA_INT, ADDRESS));
  private static final MethodHandle WAIT =
      Native.libc(
          "epoll_wait", FunctionDescriptor.of(JAVA_INT, JAVA_INT, ADDRESS, JAVA_INT, JAVA_INT));

  private final int epoll = checked("epoll_create1", () -> (int) CREATE.invokeExact(EPOLL_CLOEXEC));

  void add(int descriptor) {
    control(EPOLL_CTL_ADD, descriptor);
  }

  void remove(int descriptor) {
    control(EPOLL_CTL_DEL, descriptor);
  }

  /** Blocks until one of the descriptors is readable, and returns it. */
  int next() {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment event = scratch.allocate(EVENT_BYTES, Long.BYTES);
      while (Native.call(() -> (int) WAIT.invokeExact(epoll, event, 1, -1)) != 1) {
        // A signal handler cut the wait short.
      }
      return event.get(JAVA_INT, EVENT_DESCRIPTOR);
    }
  }

  private void control(int operation, int descriptor) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment event = scratch.allocate(EVENT_BYTES, Long.BYTES);
      event.set(JAVA_INT, 0, EPOLLIN);
      event.set(JAVA_INT, EVENT_DESCRIPTOR, descriptor);
      checked("epoll_ctl", () -> (int) CONTROL.invokeExact(epoll, operation, descriptor, event));
    }
  }

  private static int checked(String function, Native.Call call) {
    int result = (int) Native.call(call);
    if (result < 0) {
      throw new OutOfMemoryError(
          "cannot await a fence: " + function + " is short of descriptors or memory");
    }
    return result;
  }
}
