package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Native;

/**
 * Says that a tensor's integers stand for {@code scale * (integer - zeroPoint)}. An immutable
 * value, which is checked when a tensor is given it.
 */
public final class Quantization {
  private final int axis;
  private final long blockSize;
  private final float[] scales;
  private final long[] zeroPoints;

  private Quantization(int axis, long blockSize, float[] scales, long[] zeroPoints) {
    if (scales.length != zeroPoints.length) {
      throw new IllegalArgumentException(
          "scales has " + scales.length + " values, but zeroPoints has " + zeroPoints.length);
    }
    this.blockSize = blockSize;
    this.scales = scales;
    this.zeroPoints = zeroPoints;
    this.axis = isPerTensor() ? 0 : axis;
  }

  /** One scale and zero point for every element. */
  public static Quantization perTensor(float scale, long zeroPoint) {
    return new Quantization(0, 0, new float[] {scale}, new long[] {zeroPoint});
  }

  /** A scale and a zero point for each position along {@code axis}. */
  public static Quantization perChannel(int axis, float[] scales, long[] zeroPoints) {
    return new Quantization(axis, 0, scales.clone(), zeroPoints.clone());
  }

  /**
   * A scale and a zero point for each {@code blockSize} neighbours along {@code axis}; the last
   * block may be short. They are row-major in the tensor's shape, with blocks for that dimension.
   */
  public static Quantization blockwise(
      int axis, long blockSize, float[] scales, long[] zeroPoints) {
    if (blockSize < 1) {
      throw new IllegalArgumentException("blockSize is not positive: " + blockSize);
    }
    return new Quantization(axis, blockSize, scales.clone(), zeroPoints.clone());
  }

  /** Whether there is one scale and one zero point, and no blocks. */
  public boolean isPerTensor() {
    return scales.length == 1 && blockSize == 0;
  }

  /** The axis of the channels or blocks; 0 if there are none. */
  public int axis() {
    return axis;
  }

  /** The length of a block; 0 if there are none. */
  public long blockSize() {
    return blockSize;
  }

  /** A copy of the scales. */
  public float[] scales() {
    return scales.clone();
  }

  /** A copy of the zero points. */
  public long[] zeroPoints() {
    return zeroPoints.clone();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Quantization that
        && axis == that.axis
        && blockSize == that.blockSize
        && Arrays.equals(scales, that.scales)
        && Arrays.equals(zeroPoints, that.zeroPoints);
  }

  @Override
  public int hashCode() {
    return Objects.hash(axis, blockSize, Arrays.hashCode(scales), Arrays.hashCode(zeroPoints));
  }

  @Override
  public String toString() {
    return "Quantization[axis=%d, blockSize=%d, scales=%s, zeroPoints=%s]"
        .formatted(axis, blockSize, Arrays.toString(scales), Arrays.toString(zeroPoints));
  }

  /** A copy of the TB_Quantization at {@code address}. */
  static Quantization at(long address) {
    MemorySegment struct = Native.MEMORY.asSlice(address, Abi.Quantization.SIZE);
    long count = struct.get(JAVA_LONG, Abi.Quantization.COUNT);
    return new Quantization(
        struct.get(JAVA_INT, Abi.Quantization.AXIS),
        struct.get(JAVA_LONG, Abi.Quantization.BLOCK_SIZE),
        Native.array(struct, Abi.Quantization.SCALES, count * Float.BYTES).toArray(JAVA_FLOAT),
        Native.array(struct, Abi.Quantization.ZERO_POINTS, count * Long.BYTES).toArray(JAVA_LONG));
  }

  MemorySegment toStruct(Arena arena) {
    MemorySegment struct = Native.sizedStruct(arena, Abi.Quantization.SIZE);
    struct.set(ADDRESS, Abi.Quantization.SCALES, arena.allocateFrom(JAVA_FLOAT, scales));
    struct.set(ADDRESS, Abi.Quantization.ZERO_POINTS, arena.allocateFrom(JAVA_LONG, zeroPoints));
    struct.set(JAVA_LONG, Abi.Quantization.COUNT, scales.length);
    struct.set(JAVA_LONG, Abi.Quantization.BLOCK_SIZE, blockSize);
    struct.set(JAVA_INT, Abi.Quantization.AXIS, axis);
    return struct;
  }
}
