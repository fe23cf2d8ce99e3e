package tensorbuf;

/** Where a root storage's bytes come from. */
public enum AllocationType {
  /** A mapping of a file. */
  MAPPED(1),
  /** Allocated by the library, from any allocator. */
  DYNAMIC(4),
  /** Wrapped or imported host memory. */
  CUSTOM(6),
  /** Device memory, which the library never touches. */
  DEVICE(8);

  private final int number;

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
