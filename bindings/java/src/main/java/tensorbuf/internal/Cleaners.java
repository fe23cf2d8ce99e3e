package tensorbuf.internal;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;
import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * A cleaner for each processor, because each takes one lock to register an object and again to
 * clean it. Choosing by thread would not do: a carrier runs many virtual threads, and would share
 * every lock with the other carriers. A cleaner has a thread, so it is made when first needed.
 */
public final class Cleaners {
  private static final int COUNT = 16;
  private static final AtomicReferenceArray<Cleaner> CLEANERS = new AtomicReferenceArray<>(COUNT);
  private static final MethodHandle PROCESSOR =
      Native.system(
          Native.IS_WINDOWS ? "GetCurrentProcessorNumber" : "sched_getcpu",
          FunctionDescriptor.of(JAVA_INT),
          Linker.Option.critical(false));

  private Cleaners() {}

  public static Cleaner.Cleanable register(Object owner, Runnable action) {
    int index = Math.floorMod(Native.call(() -> (int) PROCESSOR.invokeExact()), COUNT);
    if (CLEANERS.get(index) == null) {
      CLEANERS.compareAndSet(index, null, Cleaner.create());
    }
    return CLEANERS.get(index).register(owner, action);
  }
}
