package tensorbuf;

/** A tensor of IEEE half-precision floats. */
public final class TFloat16 extends TFloating<TFloat16> {
  TFloat16(RawTensor raw) {
    super(raw, Short.BYTES);
  }

  @Override
  float fromBits(int bits) {
    return Float.float16ToFloat((short) bits);
  }

  @Override
  int toBits(float value) {
    return Float.floatToFloat16(value);
  }
}
