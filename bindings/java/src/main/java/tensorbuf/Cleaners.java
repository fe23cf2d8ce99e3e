package tensorbuf;

import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * Spreads threads over several cleaners, because each takes one lock to register an object and
 * again to clean it. A cleaner has a thread, so it is made when it is first needed.
 */
final class Cleaners {
  private static final int COUNT = 16;
  private static final AtomicReferenceArray<Cleaner> CLEANERS = new AtomicReferenceArray<>(COUNT);

  private Cleaners() {}

  static Cleaner.Cleanable register(Object owner, Runnable action) {
    int index = (int) (Thread.currentThread().threadId() % COUNT);
    if (CLEANERS.get(index) == null) {
      CLEANERS.compareAndSet(index, null, Cleaner.create());
    }
    return CLEANERS.get(index).register(owner, action);
  }
}
