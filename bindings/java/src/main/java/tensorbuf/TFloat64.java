package tensorbuf;

/** A tensor of 64-bit floats. */
public final class TFloat64 extends TType {
  TFloat64(RawTensor raw) {
    super(raw, Double.BYTES);
  }

  /** One element. */
  public double getDouble(long... coordinates) {
    return Double.longBitsToDouble(load(coordinates));
  }

  /** Sets one element. */
  public TFloat64 setDouble(double value, long... coordinates) {
    store(Double.doubleToRawLongBits(value), coordinates);
    return this;
  }
}
