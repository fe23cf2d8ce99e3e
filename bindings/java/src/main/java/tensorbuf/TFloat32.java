package tensorbuf;

/** A tensor of 32-bit floats. */
public final class TFloat32 extends TFloating<TFloat32> {
  TFloat32(RawTensor raw) {
    super(raw, Float.BYTES);
  }

  @Override
  float fromBits(int bits) {
    return Float.intBitsToFloat(bits);
  }

  @Override
  int toBits(float value) {
    return Float.floatToRawIntBits(value);
  }
}
