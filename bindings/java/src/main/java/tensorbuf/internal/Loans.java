package tensorbuf.internal;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongUnaryOperator;

/** Java segments that storages wrap, kept reachable until the library gives them back. */
public final class Loans {
  private record Loan(MemorySegment segment, Runnable deallocator) {}

  public static final Loans ALL = new Loans();

  private final Map<Long, Loan> loans = new ConcurrentHashMap<>();
  private final AtomicLong lastId = new AtomicLong();

  /** The one TB_Deallocator of every loan. Its {@code arg} is the loan's id. */
  public final MemorySegment deallocator =
      Native.upcall(MethodHandles.lookup(), this, "giveBack", Abi.DEALLOCATOR_TYPE);

  private Loans() {}

  /**
   * Passes a new loan's id to {@code wrap}, and returns its result. If it throws there is no loan.
   */
  public long lend(MemorySegment segment, Runnable deallocator, LongUnaryOperator wrap) {
    Callbacks.requireLendable(segment);
    long id = lastId.incrementAndGet();
    loans.put(id, new Loan(segment, deallocator));
    try {
      return wrap.applyAsLong(id);
    } catch (Throwable e) {
      loans.remove(id);
      throw e;
    }
  }

  public void giveBack(long data, long length, long id) {
    Callbacks.runGuarded(() -> loans.remove(id).deallocator().run());
  }
}
