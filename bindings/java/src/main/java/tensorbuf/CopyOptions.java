package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.stream.IntStream;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Native;

/**
 * Settings for {@link Tensor#copyFrom(Tensor, CopyOptions)}, which any number of copies can use.
 */
public final class CopyOptions {
  private record Affine(int axis, double[] scales, double[] biases) {}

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
  public CopyOptions scaleAndBias(double scale, double bias) {
    return scaleAndBias(0, new double[] {scale}, new double[] {bias});
  }

  /** The same for floats. */
  public CopyOptions scaleAndBias(float scale, float bias) {
    return scaleAndBias((double) scale, bias);
  }

  /** The same with a scale and a bias for each position along {@code axis}. */
  public CopyOptions scaleAndBias(int axis, float[] scales, float[] biases) {
    return scaleAndBias(axis, widened(scales), widened(biases));
  }

  /** The same for doubles. */
  public CopyOptions scaleAndBias(int axis, double[] scales, double[] biases) {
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
    if (affine instanceof Affine(int axis, double[] scales, double[] biases)) {
      struct.set(ADDRESS, Abi.CopyOptions.DOUBLE_SCALES, arena.allocateFrom(JAVA_DOUBLE, scales));
      struct.set(ADDRESS, Abi.CopyOptions.DOUBLE_BIASES, arena.allocateFrom(JAVA_DOUBLE, biases));
      struct.set(JAVA_LONG, Abi.CopyOptions.COUNT, scales.length);
      struct.set(JAVA_INT, Abi.CopyOptions.AXIS, axis);
    }
    return struct;
  }

  private static double[] widened(float[] values) {
    return IntStream.range(0, values.length).mapToDouble(i -> values[i]).toArray();
  }
}
