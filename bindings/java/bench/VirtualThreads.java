import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import tensorbuf.RawTensor;
import tensorbuf.Shape;
import tensorbuf.TFloat32;
import tensorbuf.Tensor;
import tensorbuf.TensorFile;

/** Slices, reads and closes a mapped model's tensors on one platform thread and on virtual ones. */
final class VirtualThreads {
  private static final int THREADS = 10_000;
  private static final int TENSORS = 64;
  private static final int ROWS = 256;
  private static final int COLUMNS = 256;
  // Rounds fill a fixed time, so that a slow machine does not make the run long.
  private static final Duration WARM_UP = Duration.ofMillis(1500);
  private static final Duration MEASURED = Duration.ofSeconds(2);

  /** What each thread does for one tensor; it returns how many rows of ones it saw. */
  private interface Task {
    long run(TensorFile model, String name, int rows);
  }

  private record Workload(String name, int rows, Task task) {}

  private record Round(double platform, double virtual) {}

  // The controls use no tensors: they show the best ratio that the machine and the JVM allow.
  private static final List<Workload> WORKLOADS =
      List.of(
          new Workload(
              "getFloat", 30, slicing(row -> row.as(TFloat32.class).getFloat(0, COLUMNS - 1))),
          new Workload("read", 30, slicing(VirtualThreads::readWholeRow)),
          new Workload("control", 30, VirtualThreads::compute),
          new Workload("read", 1, slicing(VirtualThreads::readWholeRow)),
          new Workload("control", 1, VirtualThreads::compute),
          new Workload(
              "data",
              1,
              slicing(row -> row.data().getAtIndex(ValueLayout.JAVA_FLOAT, COLUMNS - 1))));

  private VirtualThreads() {}

  public static void main(String[] args) throws IOException {
    Path path = writeModel();
    try (TensorFile model = TensorFile.open(path)) {
      Files.delete(path);
      System.out.printf(
          "Rows sliced, read and closed per second on %d cores: medians of interleaved rounds.%n",
          Runtime.getRuntime().availableProcessors());
      System.out.println("A ratio over 1 favours virtual threads. A control uses no tensors.\n");
      System.out.println("read by   rows/thread  1 platform thread  10,000 virtual  ratio  rounds");
      WORKLOADS.forEach(workload -> measure(model, workload, WARM_UP));
      WORKLOADS.forEach(workload -> compare(model, workload));
    }
  }

  private static void compare(TensorFile model, Workload workload) {
    List<Round> rounds = measure(model, workload, MEASURED);
    double platform = median(rounds, Round::platform);
    double virtual = median(rounds, Round::virtual);
    System.out.printf(
        "%-9s %11d %,18.0f %,15.0f %6.2f %7d%n",
        workload.name, workload.rows, platform, virtual, virtual / platform, rounds.size());
  }

  private static List<Round> measure(TensorFile model, Workload workload, Duration time) {
    List<Round> rounds = new ArrayList<>();
    for (long start = System.nanoTime(); System.nanoTime() - start < time.toNanos(); ) {
      rounds.add(new Round(rate(model, workload, false), rate(model, workload, true)));
    }
    return rounds;
  }

  /** The time includes starting and joining the threads. */
  private static double rate(TensorFile model, Workload workload, boolean virtual) {
    List<String> names = model.names();
    LongAdder total = new LongAdder();
    long start = System.nanoTime();
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int i = 0; i < THREADS; i++) {
        String name = names.get(i % TENSORS);
        Runnable task = () -> total.add(workload.task.run(model, name, workload.rows));
        if (virtual) {
          threads.execute(task);
        } else {
          task.run();
        }
      }
    }
    long nanos = System.nanoTime() - start;
    if (total.sum() != (long) THREADS * workload.rows) {
      throw new AssertionError("the rows add up to " + total);
    }
    return total.sum() * 1e9 / nanos;
  }

  private static Task slicing(ToDoubleFunction<RawTensor> lastElement) {
    return (model, name, rows) -> {
      double sum = 0;
      try (RawTensor tensor = model.get(name)) {
        for (int i = 0; i < rows; i++) {
          try (RawTensor row = tensor.slice(0, i, 1)) {
            sum += lastElement.applyAsDouble(row);
          }
        }
      }
      return (long) sum;
    };
  }

  /** Arithmetic that takes about as long as a row does, and that the compiler cannot drop. */
  private static long compute(TensorFile model, String name, int rows) {
    long state = name.hashCode();
    for (int i = 0; i < rows * COLUMNS; i++) {
      state = (state ^ state >>> 29) * 0x5851f42d4c957f2dL;
    }
    return state == 0 ? 0 : rows;
  }

  private static double readWholeRow(RawTensor row) {
    float[] values = new float[COLUMNS];
    row.read(MemorySegment.ofArray(values));
    return values[COLUMNS - 1];
  }

  private static double median(List<Round> rounds, ToDoubleFunction<Round> rate) {
    return rounds.stream().mapToDouble(rate).sorted().toArray()[rounds.size() / 2];
  }

  private static Path writeModel() throws IOException {
    Path path = Files.createTempFile("model", ".safetensors");
    try (TFloat32 one = Tensor.of(TFloat32.class, Shape.scalar(), t -> t.setFloat(1));
        RawTensor ones = one.broadcast(Shape.of(ROWS, COLUMNS))) {
      TensorFile.save(
          path,
          IntStream.range(0, TENSORS)
              .boxed()
              .collect(Collectors.toMap(i -> "layer" + i, _ -> ones)));
    }
    return path;
  }
}
