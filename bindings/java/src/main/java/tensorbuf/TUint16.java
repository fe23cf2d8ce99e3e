package tensorbuf;

/** A tensor of unsigned 16-bit integers. {@link Short#toUnsignedInt} gives an element's value. */
public final class TUint16 extends TType {
  TUint16(RawTensor raw) {
    super(raw, Short.BYTES);
  }

  /** One element. */
  public short getShort(long... coordinates) {
    return (short) load(coordinates);
  }

  /** Sets one element. */
  public TUint16 setShort(short value, long... coordinates) {
    store(value, coordinates);
    return this;
  }
}
