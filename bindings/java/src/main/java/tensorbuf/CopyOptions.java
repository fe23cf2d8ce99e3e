package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Settings for {@link Tensor#copyFrom(Tensor, CopyOptions)}, which any number of copies can use.
 */
public final class CopyOptions {
  private record Affine(int axis, float[] scales, float[] biases) {}

  private final int flags;
  private int maxThreads;
  private Affine affine;

  /** Settings that convert with these options, and change nothing else yet. */
  public CopyOptions(CastOption... options) {
    flags = CastOption.flags(options);
  }

  /** Caps the threads that work on the copy, the caller's included. 0 is no cap of its own. */
  public CopyOptions maxThreads(int count) {
    maxThreads = count;
    return this;
  }

  /**
   * Makes each value {@code value * scale + bias} on its way: as floats, or as doubles if a float
   * cannot hold every value of either tensor's type.
   */
  public CopyOptions scaleAndBias(float scale, float bias) {
    return scaleAndBias(0, new float[] {scale}, new float[] {bias});
  }

  /** The same with a scale and a bias for each position along {@code axis}. */
  public CopyOptions scaleAndBias(int axis, float[] scales, float[] biases) {
    if (scales.length != biases.length) {
      throw new IllegalArgumentException(
          "scales has " + scales.length + " values, but biases has " + biases.length);
    }
    affine = new Affine(axis, scales.clone(), biases.clone());
    return this;
  }

  MemorySegment toStruct(Arena arena) {
    MemorySegment struct = Native.sizedStruct(arena, Abi.CopyOptions.SIZE);
    struct.set(JAVA_INT, Abi.CopyOptions.FLAGS, flags);
    struct.set(JAVA_INT, Abi.CopyOptions.MAX_THREADS, maxThreads);
    if (affine instanceof Affine(int axis, float[] scales, float[] biases)) {
      struct.set(ADDRESS, Abi.CopyOptions.SCALES, arena.allocateFrom(JAVA_FLOAT, scales));
      struct.set(ADDRESS, Abi.CopyOptions.BIASES, arena.allocateFrom(JAVA_FLOAT, biases));
      struct.set(JAVA_LONG, Abi.CopyOptions.COUNT, scales.length);
      struct.set(JAVA_INT, Abi.CopyOptions.AXIS, axis);
    }
    return struct;
  }
}
