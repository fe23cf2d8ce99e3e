package tensorbuf;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Interruptible;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Status;

class InterruptTest extends Concurrent {
  private static final Duration LONG = Duration.ofDays(1);

  private static boolean isWaiting(Thread thread) {
    return thread.isVirtual()
        ? thread.getState() == Thread.State.WAITING
        : Arrays.stream(thread.getStackTrace())
            .anyMatch(frame -> frame.getClassName().equals(Interruptible.class.getName()));
  }

  private static void assertInterruptEnds(Executable wait) throws Exception {
    for (Thread.Builder kind : List.of(Thread.ofPlatform().daemon(), Thread.ofVirtual())) {
      FutureTask<Boolean> staysInterrupted =
          new FutureTask<>(
              () -> {
                assertFails(CancellationException.class, "interrupted", wait);
                return Thread.interrupted();
              });
      Thread thread = kind.start(staysInterrupted);
      while (thread.isAlive() && !isWaiting(thread)) {
        Thread.sleep(1);
      }
      thread.interrupt();
      assertTrue(staysInterrupted.get());
    }
  }

  @Test
  void interruptEndsEveryWaitForTheBytes() throws Exception {
    try (TFloat32 tensor = range(2, 2);
        Fence.Pair pair = Fence.create()) {
      tensor.attachFence(pair.fence(), Access.WRITE).close();
      for (var reader : ReadinessTest.readers()) {
        assertInterruptEnds(() -> reader.apply(tensor));
      }
      for (var writer : ReadinessTest.writers()) {
        assertInterruptEnds(() -> writer.accept(tensor));
      }
      assertInterruptEnds(() -> tensor.waitForReadReady(LONG));
      assertInterruptEnds(() -> tensor.waitForWriteReady(LONG));
      pair.signal().complete();
      assertValues(tensor, 0, 1, 2, 3);
    }
  }

  @Test
  void interruptEndsAWaitForADeviceOrAQueue() throws Exception {
    try (Delegate delegate = Delegate.of("idle", (_, _) -> null);
        TFloat32 tensor = range(2);
        Fence.Pair pair = Fence.create();
        ReleaseQueue queue = ReleaseQueue.create()) {
      delegate.bind(tensor, 0);
      tensor.attachFence(pair.fence(), Access.WRITE).close();
      assertInterruptEnds(() -> delegate.waitForDeviceReady(tensor, Access.READ));
      assertInterruptEnds(() -> queue.drain(LONG));
    }
  }

  @Test
  void interruptedThreadCanUseBytesThatAreReady() {
    Thread.currentThread().interrupt();
    try (TFloat32 tensor = range(2, 2)) {
      ReadinessTest.writers().forEach(writer -> writer.accept(tensor));
      ReadinessTest.readers().forEach(reader -> assertEquals(9, reader.apply(tensor)));
    } finally {
      assertTrue(Thread.interrupted());
    }
  }

  @Test
  void workThatFailedWithATimeoutIsNotAwaitedAgain() {
    try (TFloat32 tensor = range(2);
        Fence.Pair pair = Fence.create()) {
      tensor.attachFence(pair.fence(), Access.WRITE).close();
      Status.check(pair.signal().call(h -> Raw.signalFence(h, Abi.CODE_DEADLINE_EXCEEDED)));
      assertFails(IllegalStateException.class, "a write that failed", () -> tensor.getFloat(0));
    }
  }
}
