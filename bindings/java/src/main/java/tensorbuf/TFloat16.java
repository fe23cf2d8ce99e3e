package tensorbuf;

/** A tensor of IEEE half-precision floats. */
public final class TFloat16 extends TType {
  TFloat16(RawTensor raw) {
    super(raw, Short.BYTES);
  }

  /** One element. */
  public float getFloat(long... coordinates) {
    return Float.float16ToFloat((short) load(coordinates));
  }

  /** Sets one element, rounding to nearest even. */
  public TFloat16 setFloat(float value, long... coordinates) {
    store(Float.floatToFloat16(value), coordinates);
    return this;
  }
}
