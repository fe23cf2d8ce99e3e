package tensorbuf;

/** A tensor of unsigned 8-bit integers. {@link Byte#toUnsignedInt} gives an element's value. */
public final class TUint8 extends TType {
  TUint8(RawTensor raw) {
    super(raw, Byte.BYTES);
  }

  /** One element. */
  public byte getByte(long... coordinates) {
    return (byte) load(coordinates);
  }

  /** Sets one element. */
  public TUint8 setByte(byte value, long... coordinates) {
    store(value, coordinates);
    return this;
  }
}
