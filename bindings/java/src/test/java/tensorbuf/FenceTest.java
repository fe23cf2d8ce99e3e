package tensorbuf;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class FenceTest extends Concurrent {
  private static final Duration BRIEF = Duration.ofMillis(1);

  @Test
  void pollingThroughNewHandlesPilesNothingUp() throws Exception {
    try (Fence.Pair pair = Fence.create()) {
      long[] live = new long[5];
      for (int i = 0; i < live.length; i++) {
        try (Fence fence = pair.fence().retain()) {
          assertThrows(TimeoutException.class, () -> fence.await(Duration.ofMillis(1)));
        }
        live[i] = Tensorbuf.liveHandleCount();
      }
      assertEquals(live[0], live[4]);
      CompletableFuture<Void> done = pair.fence().toFuture();
      pair.signal().complete();
      done.join();
    }
  }

  @Test
  void fenceEndsOnce() throws Exception {
    try (Fence.Pair pair = Fence.create()) {
      Fence fence = pair.fence();
      assertFalse(fence.isDone());
      assertThrows(TimeoutException.class, () -> fence.await(Duration.ZERO));
      assertFails(TimeoutException.class, "still pending", () -> fence.await(BRIEF));
      Thread.currentThread().interrupt();
      assertThrows(InterruptedException.class, fence::await);
      pair.signal().complete();
      fence.await(Duration.ZERO);
      assertTrue(fence.isDone() && fence.toFuture().isDone());
      assertThrows(IllegalStateException.class, pair.signal()::complete);
    }
  }

  @Test
  void failureReachesEveryWaiter() {
    try (Fence.Pair pair = Fence.create()) {
      CompletableFuture<Void> early = pair.fence().toFuture();
      pair.signal().fail(new IOException("not saved", new IOException("no disk")));
      assertFails(CompletionException.class, "no disk", early::join);
      assertFails(CompletionException.class, "no disk", pair.fence().toFuture()::join);
      assertFails(IllegalStateException.class, "no disk", pair.fence()::await);
    }
  }

  @Test
  void futureOutlivesItsFenceAndFailsIfTheSignalGoes() {
    Fence.Pair pair = Fence.create();
    CompletableFuture<Void> future = pair.fence().toFuture();
    pair.fence().toFuture().cancel(true);
    pair.fence().close();
    assertFalse(future.isDone());
    pair.signal().close();
    assertInstanceOf(
        IllegalStateException.class,
        assertThrows(CompletionException.class, future::join).getCause());
  }

  @Test
  void fenceFollowsAStage() throws InterruptedException {
    CompletableFuture<Void> work = new CompletableFuture<>();
    try (Fence cancelled = Fence.of(work.thenRun(() -> {}));
        Fence done = Fence.of(CompletableFuture.completedFuture(1))) {
      done.await();
      assertFalse(cancelled.isDone());
      work.cancel(true);
      assertThrows(CancellationException.class, cancelled::await);
    }
  }

  @Test
  void dependentsRunOnThreadsOfTheirOwn() throws Exception {
    try (Fence.Pair first = Fence.create();
        Fence.Pair second = Fence.create()) {
      // This one blocks until another future has completed.
      CompletableFuture<Void> later = second.fence().toFuture();
      CompletableFuture<Boolean> virtual = new CompletableFuture<>();
      first
          .fence()
          .toFuture()
          .thenRun(
              () -> {
                second.signal().complete();
                later.join();
                virtual.complete(Thread.currentThread().isVirtual());
              });
      first.signal().complete();
      assertTrue(virtual.get());
    }
  }

  @Test
  void waitingHoldsNoThread() throws Exception {
    List<Fence.Pair> pairs = IntStream.range(0, 200).mapToObj(_ -> Fence.create()).toList();
    int threads = Thread.getAllStackTraces().size();
    List<Future<?>> waits = new ArrayList<>();
    for (Fence.Pair pair : pairs) {
      waits.add(pair.fence().toFuture());
      waits.add(
          parked(
              () -> {
                pair.fence().await();
                return null;
              }));
    }
    long carriers = Runtime.getRuntime().availableProcessors();
    assertTrue(Thread.getAllStackTraces().size() < threads + carriers + 50);
    pairs.forEach(pair -> pair.signal().complete());
    for (Future<?> wait : waits) {
      wait.get();
    }
    pairs.forEach(Fence.Pair::close);
  }
}
