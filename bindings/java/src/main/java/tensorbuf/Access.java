package tensorbuf;

/** What some work does with a tensor's bytes. */
public enum Access {
  /** Reads them. */
  READ(1),
  /** Changes some of them, and may read them. */
  WRITE(2),
  /** Replaces all of them without reading, so that they need not be fetched first. */
  OVERWRITE(3);

  final int number;

  Access(int number) {
    this.number = number;
  }
}
