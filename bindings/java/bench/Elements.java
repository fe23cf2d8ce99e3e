import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.function.DoubleSupplier;
import tensorbuf.Shape;
import tensorbuf.TFloat32;
import tensorbuf.Tensor;
import tensorbuf.Tensorbuf;

/** Sums a matrix through the tensor and through its segment, and then forgets many tensors. */
final class Elements {
  private static final int SIDE = 256;
  private static final int ROUNDS = 301;

  private Elements() {}

  public static void main(String[] args) {
    try (TFloat32 tensor = Tensor.of(TFloat32.class, Shape.of(SIDE, SIDE))) {
      tensor.setFloat(1, 3, 4);
      MemorySegment segment = tensor.data();
      double[] ours = new double[ROUNDS];
      double[] plain = new double[ROUNDS];
      for (int round = 0; round < ROUNDS; round++) {
        ours[round] = nanos(() -> sum(tensor));
        plain[round] = nanos(() -> sum(segment));
      }
      Arrays.sort(ours);
      Arrays.sort(plain);
      System.out.printf(
          "getFloat %.1f ns, MemorySegment %.1f ns: %.2f times as long; the goal is 3%n",
          ours[ROUNDS / 2], plain[ROUNDS / 2], ours[ROUNDS / 2] / plain[ROUNDS / 2]);
    }
    for (int round = 0; round < 10_000; round++) {
      Tensor.of(TFloat32.class, Shape.of(4 << 20));
    }
    System.out.printf(
        "Java: 10,000 forgotten tensors of 16 MiB: at most %d MiB at once%n",
        Tensorbuf.memoryStats().peakAllocatedBytes() >> 20);
  }

  private static double nanos(DoubleSupplier sum) {
    long start = System.nanoTime();
    if (sum.getAsDouble() != 1) {
      throw new AssertionError("the sum is wrong");
    }
    return (System.nanoTime() - start) / (double) (SIDE * SIDE);
  }

  private static float sum(TFloat32 tensor) {
    float sum = 0;
    for (int row = 0; row < SIDE; row++) {
      for (int column = 0; column < SIDE; column++) {
        sum += tensor.getFloat(row, column);
      }
    }
    return sum;
  }

  private static float sum(MemorySegment segment) {
    float sum = 0;
    for (int row = 0; row < SIDE; row++) {
      for (int column = 0; column < SIDE; column++) {
        sum += segment.getAtIndex(ValueLayout.JAVA_FLOAT, (long) row * SIDE + column);
      }
    }
    return sum;
  }
}
