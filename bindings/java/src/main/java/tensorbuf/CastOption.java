package tensorbuf;

/** How {@link Tensor#copyFrom} and {@link Tensor#cast} convert values. */
public enum CastOption {
  /** A value beyond the target's range becomes its nearest finite value. So does infinity. */
  SATURATE(0x10000),
  /** Quantizing rounds ties away from zero, as TensorFlow Lite does, instead of to even. */
  TIES_AWAY(0x20000);

  private final int flag;

  CastOption(int flag) {
    this.flag = flag;
  }

  static int flags(CastOption... options) {
    return Native.flags(options, option -> option.flag);
  }
}
