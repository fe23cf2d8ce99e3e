package tensorbuf;

/** Where a root storage's bytes come from. */
public enum AllocationType {
  /** Nowhere: the tensor is dataless. */
  NONE(0),
  /** A mapping of a file, or of another process's shared memory. */
  MAPPED(1),
  /** Part of a {@link TensorArena}, which other tensors may overlay. */
  ARENA(2),
  /** Part of one that is never overlaid. */
  ARENA_PERSISTENT(3),
  /** Allocated by the library, from any allocator. */
  DYNAMIC(4),
  /** The same, but nobody can write to it. */
  PERSISTENT_READ_ONLY(5),
  /** Wrapped or imported host memory. */
  CUSTOM(6),
  /** Device memory, which the library never touches. */
  DEVICE(8);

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
