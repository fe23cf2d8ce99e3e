package tensorbuf;

/** A tensor of 32-bit floats. */
public final class TFloat32 extends TType {
  TFloat32(RawTensor raw) {
    super(raw, Float.BYTES);
  }

  /** One element. */
  public float getFloat(long... coordinates) {
    return Float.intBitsToFloat((int) load(coordinates));
  }

  /** Sets one element. */
  public TFloat32 setFloat(float value, long... coordinates) {
    store(Float.floatToRawIntBits(value), coordinates);
    return this;
  }
}
