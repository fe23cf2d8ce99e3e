package tensorbuf;

import java.lang.foreign.MemorySegment;
import tensorbuf.internal.Native;
import tensorbuf.internal.Ownership;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Status;

/**
 * One owner's reference to a native object, which lives until its last owner, in any language, lets
 * go. Any thread may use or close it. A {@link java.lang.ref.Cleaner} closes a forgotten one, but
 * only after a collection, so prefer try-with-resources.
 */
public abstract sealed class Resource implements AutoCloseable
    permits Allocator,
        Delegate,
        Fence,
        Memory,
        ReleaseQueue,
        Signal,
        TensorArena,
        TensorFile,
        TensorWriter {

  final Ownership ownership;

  interface HandleCall {
    long run(long handle) throws Throwable;
  }

  interface DeriveCall {
    int run(long handle, MemorySegment out) throws Throwable;
  }

  interface HandleReader<T> {
    T run(long handle) throws Throwable;
  }

  Resource(Ownership ownership) {
    this.ownership = ownership;
  }

  /**
   * Lets go. Calls that are running finish first; later ones, and every segment or byte buffer
   * taken from this object, throw {@link IllegalStateException}. Closing again does nothing.
   *
   * @throws IllegalStateException if a native call or a channel is using such a segment right now;
   *     the object then stays open
   */
  @Override
  public final void close() {
    ownership.close();
  }

  /** Whether {@link #close} has been called. */
  public final boolean isClosed() {
    return ownership.isClosed();
  }

  /** The library's one-line description, whose wording may change between releases. */
  public final String describe() {
    return query(Handles::describe);
  }

  @Override
  public String toString() {
    try {
      return describe();
    } catch (IllegalStateException closed) {
      return "closed " + getClass().getSimpleName();
    }
  }

  final long call(HandleCall call) {
    long handle = ownership.enter();
    try {
      return call.run(handle);
    } catch (Throwable e) {
      throw Native.unchecked(e);
    } finally {
      ownership.exit();
    }
  }

  final <T> T query(HandleReader<T> reader) {
    long handle = ownership.enter();
    try {
      return reader.run(handle);
    } catch (Throwable e) {
      throw Native.unchecked(e);
    } finally {
      ownership.exit();
    }
  }

  /** The new handle that a {@link Raw.Critical} function writes to {@code out}. */
  final long derive(DeriveCall call) {
    long[] out = new long[1];
    Status.check(call(handle -> call.run(handle, MemorySegment.ofArray(out))));
    return out[0];
  }

  final long retainHandle() {
    return derive((handle, out) -> Raw.Critical.retain(handle, out));
  }
}
