package tensorbuf;

/** A tensor of bfloat16, the upper half of a float. */
public final class TBfloat16 extends TType {
  TBfloat16(RawTensor raw) {
    super(raw, Short.BYTES);
  }

  /** One element. */
  public float getFloat(long... coordinates) {
    return Float.intBitsToFloat((int) load(coordinates) << 16);
  }

  /** Sets one element, rounding to nearest even. */
  public TBfloat16 setFloat(float value, long... coordinates) {
    store(round(value), coordinates);
    return this;
  }

  private static int round(float value) {
    // Not the raw bits: rounding would turn some NaNs into infinity or zero.
    int bits = Float.floatToIntBits(value);
    return (bits + 0x7fff + (bits >>> 16 & 1)) >>> 16;
  }
}
