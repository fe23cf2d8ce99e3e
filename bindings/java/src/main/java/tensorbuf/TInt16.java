package tensorbuf;

/** A tensor of signed 16-bit integers. */
public final class TInt16 extends TType {
  TInt16(RawTensor raw) {
    super(raw, Short.BYTES);
  }

  /** One element. */
  public short getShort(long... coordinates) {
    return (short) load(coordinates);
  }

  /** Sets one element. */
  public TInt16 setShort(short value, long... coordinates) {
    store(value, coordinates);
    return this;
  }
}
