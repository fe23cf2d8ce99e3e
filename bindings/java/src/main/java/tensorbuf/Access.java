package tensorbuf;

/** What some work does with a tensor's bytes. */
public enum Access {
  /** Reads them. */
  READ,
  /** Changes some of them, and may read them. */
  WRITE,
  /** Replaces all of them without reading, so that they need not be fetched first. */
  OVERWRITE
}
