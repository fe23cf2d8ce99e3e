package tensorbuf;

import java.lang.foreign.MemorySegment;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Ownership;
import tensorbuf.internal.Raw;

/** What tensors and storages have in common: a reference to bytes. */
public abstract sealed class Memory extends Resource permits Storage, Tensor {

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
    return call(first -> other.call(second -> Raw.sharesRoot(first, second))) == 1;
  }

  /** Whether no other owner, view or export reaches these bytes. */
  public final boolean isOnlyReference() {
    return query(handle -> isOnlyReference(handle));
  }

  /**
   * Like {@link #call}, for a function that waits until the host may read the bytes. Java does that
   * waiting first: see {@code Readiness.prepare}.
   */
  abstract long reading(HandleCall call);

  static boolean isOnlyReference(long handle) throws Throwable {
    return Raw.isOnlyReference(handle) == 1;
  }

  final long retainReadOnlyHandle() {
    return derive((handle, out) -> Raw.Critical.retainReadOnly(handle, out));
  }

  static int flagsOf(MemorySegment segment) {
    return segment.isReadOnly() ? Abi.MEMORY_READ_ONLY : 0;
  }
}
