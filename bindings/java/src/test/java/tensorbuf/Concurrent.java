package tensorbuf;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;

/** Helpers for tests whose work ends on other threads. */
abstract class Concurrent extends LeakChecked {
  /** A thread that has ended a fence may not have let go yet. This runs before the leak check. */
  @AfterEach
  void letOtherThreadsFinish() throws InterruptedException {
    for (int i = 0; i < 5000 && !isSettled(Tensorbuf.memoryStats()); i++) {
      Thread.sleep(1);
    }
  }

  private boolean isSettled(MemoryStats now) {
    return now.liveHandles() == before.liveHandles() && now.liveStorages() == before.liveStorages();
  }

  /** Starts a virtual thread, and returns once it is parked. One that is pinned stays runnable. */
  static <T> Future<T> parked(Callable<T> work) throws InterruptedException {
    FutureTask<T> task = new FutureTask<>(work);
    Thread thread = Thread.startVirtualThread(task);
    while (thread.getState() != Thread.State.WAITING
        && thread.getState() != Thread.State.TIMED_WAITING) {
      assertTrue(thread.isAlive(), "it did not wait");
      Thread.sleep(1);
    }
    return task;
  }
}
