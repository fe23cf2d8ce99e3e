package tensorbuf;

/** A tensor of signed 64-bit integers. */
public final class TInt64 extends TType {
  TInt64(RawTensor raw) {
    super(raw, Long.BYTES);
  }

  /** One element. */
  public long getLong(long... coordinates) {
    return load(coordinates);
  }

  /** Sets one element. */
  public TInt64 setLong(long value, long... coordinates) {
    store(value, coordinates);
    return this;
  }
}
