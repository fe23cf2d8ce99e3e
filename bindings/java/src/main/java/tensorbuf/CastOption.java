package tensorbuf;

import tensorbuf.internal.Abi;
import tensorbuf.internal.Native;

/** How {@link Tensor#copyFrom} and {@link Tensor#cast} convert values. */
public enum CastOption {
  /** A value beyond the target's range becomes its nearest finite value. So does infinity. */
  SATURATE(Abi.COPY_SATURATE),
  /** Quantizing rounds ties away from zero, as TensorFlow Lite does, instead of to even. */
  TIES_AWAY(Abi.COPY_TIES_AWAY),
  /** {@link Tensor#copyFrom} stretches the source to the target's shape, as NumPy does. */
  BROADCAST(Abi.COPY_BROADCAST);

  private final int flag;

  CastOption(int flag) {
    this.flag = flag;
  }

  static int flags(CastOption... options) {
    return Native.flags(options, option -> option.flag);
  }
}
