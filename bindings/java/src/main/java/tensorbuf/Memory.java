package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** What tensors and storages have in common: a reference to bytes. */
public abstract sealed class Memory extends Resource permits Storage, Tensor {
  private static final MethodHandle RETAIN_READ_ONLY =
      Native.critical("TB_RetainReadOnly", JAVA_LONG, ADDRESS);
  private static final MethodHandle SHARES_ROOT =
      Native.function("TB_SharesRoot", JAVA_LONG, JAVA_LONG);
  private static final MethodHandle IS_ONLY_REFERENCE =
      Native.function("TB_IsOnlyReference", JAVA_LONG);

  Memory(Ownership ownership) {
    super(ownership);
  }

  /**
   * The bytes, with no copy, read-only if this object is. The segment keeps them alive until {@link
   * #close}, which this call makes slower.
   *
   * <p>It waits until the host may use them, and counts as a write unless they are read-only. The
   * segment knows nothing of later fences or device work: call this again after those.
   *
   * @throws IllegalStateException if closed, or if the bytes are strided, sparse, strings, absent
   *     or on a device
   */
  public abstract MemorySegment data();

  /** Whether writing through this object, and through everything reached from it, is refused. */
  public abstract boolean isReadOnly();

  /** Where the bytes are. */
  public abstract Device device();

  /** Where the bytes come from. */
  public abstract AllocationType allocationType();

  /** Whether both are cut from the same root storage. */
  public final boolean sharesRoot(Memory other) {
    return call(first -> other.call(second -> (int) SHARES_ROOT.invokeExact(first, second))) == 1;
  }

  /** Whether no other owner, view or export reaches these bytes. */
  public final boolean isOnlyReference() {
    return query(handle -> isOnlyReference(handle));
  }

  /**
   * Like {@link #call}, for a function that waits until the host may read the bytes. Java does that
   * waiting first: see {@link Readiness#prepare}.
   */
  abstract long reading(HandleCall call);

  static boolean isOnlyReference(long handle) throws Throwable {
    return (int) IS_ONLY_REFERENCE.invokeExact(handle) == 1;
  }

  final long retainReadOnlyHandle() {
    return derive((handle, out) -> (int) RETAIN_READ_ONLY.invokeExact(handle, out));
  }

  static int flagsOf(MemorySegment segment) {
    return segment.isReadOnly() ? Abi.MEMORY_READ_ONLY : 0;
  }
}
