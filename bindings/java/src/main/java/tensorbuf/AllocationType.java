package tensorbuf;

import tensorbuf.internal.Abi;

/** Where a root storage's bytes come from. */
public enum AllocationType {
  /** Nowhere: the tensor is dataless. */
  NONE(Abi.ALLOCATION_NONE),
  /** A mapping of a file, or of another process's shared memory. */
  MAPPED(Abi.ALLOCATION_MAPPED),
  /** Part of a {@link TensorArena}, which other tensors may overlay. */
  ARENA(Abi.ALLOCATION_ARENA),
  /** Part of one that is never overlaid. */
  ARENA_PERSISTENT(Abi.ALLOCATION_ARENA_PERSISTENT),
  /** Allocated by the library, from any allocator. */
  DYNAMIC(Abi.ALLOCATION_DYNAMIC),
  /** The same, but nobody can write to it. */
  PERSISTENT_READ_ONLY(Abi.ALLOCATION_PERSISTENT_READ_ONLY),
  /** Wrapped or imported host memory. */
  CUSTOM(Abi.ALLOCATION_CUSTOM),
  /** Device memory, which the library never touches. */
  DEVICE(Abi.ALLOCATION_DEVICE);

  final int number;

  AllocationType(int number) {
    this.number = number;
  }

  static AllocationType forNumber(int number) {
    for (AllocationType type : values()) {
      if (type.number == number) {
        return type;
      }
    }
    throw new UnsupportedOperationException("allocation type " + number + " needs a newer jar");
  }
}
