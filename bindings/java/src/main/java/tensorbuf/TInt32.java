package tensorbuf;

/** A tensor of signed 32-bit integers. */
public final class TInt32 extends TType {
  TInt32(RawTensor raw) {
    super(raw, Integer.BYTES);
  }

  /** One element. */
  public int getInt(long... coordinates) {
    return (int) load(coordinates);
  }

  /** Sets one element. */
  public TInt32 setInt(int value, long... coordinates) {
    store(value, coordinates);
    return this;
  }
}
