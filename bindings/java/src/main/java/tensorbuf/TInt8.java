package tensorbuf;

/** A tensor of signed 8-bit integers. */
public final class TInt8 extends TType {
  TInt8(RawTensor raw) {
    super(raw, Byte.BYTES);
  }

  /** One element. */
  public byte getByte(long... coordinates) {
    return (byte) load(coordinates);
  }

  /** Sets one element. */
  public TInt8 setByte(byte value, long... coordinates) {
    store(value, coordinates);
    return this;
  }
}
