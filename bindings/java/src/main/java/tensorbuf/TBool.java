package tensorbuf;

/** A tensor of bools. */
public final class TBool extends TType {
  TBool(RawTensor raw) {
    super(raw, Byte.BYTES);
  }

  /** One element. */
  public boolean getBoolean(long... coordinates) {
    return load(coordinates) != 0;
  }

  /** Sets one element. */
  public TBool setBoolean(boolean value, long... coordinates) {
    store(value ? 1 : 0, coordinates);
    return this;
  }
}
