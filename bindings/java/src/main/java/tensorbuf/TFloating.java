package tensorbuf;

/**
 * A tensor whose elements a {@code float} holds exactly.
 *
 * @param <T> the tensor's own class
 */
public abstract sealed class TFloating<T extends TFloating<T>> extends TType
    permits TBfloat16, TFloat16, TFloat32 {
  TFloating(RawTensor raw, int width) {
    super(raw, width);
  }

  /** One element. */
  public final float getFloat(long... coordinates) {
    return fromBits((int) load(coordinates));
  }

  /** Sets one element, rounding to nearest even. */
  @SuppressWarnings("unchecked")
  public final T setFloat(float value, long... coordinates) {
    store(toBits(value), coordinates);
    return (T) this;
  }

  abstract float fromBits(int bits);

  abstract int toBits(float value);
}
