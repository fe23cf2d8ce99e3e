package tensorbuf;

/** A tensor of bfloat16, the upper half of a float. */
public final class TBfloat16 extends TFloating<TBfloat16> {
  TBfloat16(RawTensor raw) {
    super(raw, Short.BYTES);
  }

  @Override
  float fromBits(int bits) {
    return Float.intBitsToFloat(bits << 16);
  }

  @Override
  int toBits(float value) {
    // Not the raw bits: rounding would turn some NaNs into infinity or zero.
    int bits = Float.floatToIntBits(value);
    return (bits + 0x7fff + (bits >>> 16 & 1)) >>> 16;
  }
}
