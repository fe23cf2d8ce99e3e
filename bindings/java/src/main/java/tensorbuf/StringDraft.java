package tensorbuf;

import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import tensorbuf.internal.Ownership;
import tensorbuf.internal.Raw;

/**
 * The strings that Java has set through one handle, and the library does not have yet.
 *
 * <p>The library can only replace all of a tensor's strings, which for each element in turn would
 * take quadratic time. So while nothing else reaches the bytes, they are set here. Whatever could
 * come to see them must first use the handle, and {@link Ownership#enter} then calls {@link
 * #flush}.
 */
final class StringDraft implements Ownership.Draft {
  private final Lock lock = new ReentrantLock();

  /** Every string, or null while the library's are current. */
  private volatile byte[][] strings;

  private long usedBytes;

  /** Whether the strings are for another tensor, whose room they will decide. */
  private boolean collecting;

  static StringDraft of(Ownership tensor) {
    return (StringDraft) tensor.draft(StringDraft::new);
  }

  byte[] get(TString tensor, long index) {
    if (strings != null) {
      lock.lock();
      try {
        tensor.ownership.requireOpen();
        if (strings != null) {
          return strings[(int) index].clone();
        }
      } finally {
        lock.unlock();
      }
    }
    return Strings.read(tensor, index, 1)[0];
  }

  void set(TString tensor, long index, byte[] value) {
    lock.lock();
    try {
      tensor.ownership.requireOpen();
      if (strings != null) {
        replace(tensor, strings, index, value);
        return;
      }
      // The first change goes to the library, which knows whether the tensor may be written.
      setInLibrary(tensor, index, value);
      if (tensor.isOnlyReference() && !isInSharedMemory(tensor)) {
        begin(tensor);
      }
    } finally {
      lock.unlock();
    }
  }

  /** The strings that {@code initializer} sets in a new tensor, however long they are. */
  byte[][] collect(TString standIn, Consumer<TString> initializer) {
    byte[][] all = readAll(standIn);
    collecting = true;
    strings = all;
    initializer.accept(standIn);
    return all;
  }

  @Override
  public void flush(long handle) {
    if (strings == null) {
      return;
    }
    lock.lock();
    try {
      if (collecting) {
        throw new IllegalStateException(
            "with no size, a string tensor's initializer can only get and set elements");
      }
      if (strings != null) {
        Strings.write(handle, strings);
        strings = null;
      }
    } finally {
      lock.unlock();
    }
  }

  /** The fence keeps others' changes from falling between the read and the write. */
  private void setInLibrary(TString tensor, long index, byte[] value) {
    try (Fence.Pair turn = Fence.create();
        TString own = tensor.attachFence(turn.fence(), Access.WRITE).as(TString.class)) {
      try {
        byte[][] all = readAll(own);
        replace(own, all, index, value);
        own.call(
            handle -> {
              Strings.write(handle, all);
              return 0;
            });
      } finally {
        turn.signal().complete();
      }
    }
  }

  private void begin(TString tensor) {
    long version = tensor.version();
    byte[][] all = readAll(tensor);
    tensor.call(
        handle -> {
          // Published before the checks: a thread that enters after them finds it.
          strings = all;
          if (!tensor.ownership.hasOneCall()
              || !Memory.isOnlyReference(handle)
              || Raw.Critical.tensorVersion(handle) != version) {
            strings = null;
          }
          return 0;
        });
  }

  /** The library does not count the references of other processes. */
  private static boolean isInSharedMemory(TString tensor) {
    try (Storage storage = tensor.storage()) {
      return storage.isShared();
    }
  }

  private byte[][] readAll(TString tensor) {
    byte[][] all = Strings.read(tensor, 0, Math.toIntExact(tensor.size()));
    usedBytes = Strings.totalLength(all);
    return all;
  }

  private void replace(TString tensor, byte[][] all, long index, byte[] value) {
    long needed = usedBytes - all[(int) index].length + value.length;
    if (!collecting && needed > tensor.capacity()) {
      throw new IllegalArgumentException(
          "size " + tensor.capacity() + " is too small: the strings need " + needed + " bytes");
    }
    all[(int) index] = value;
    usedBytes = needed;
  }
}
