import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.ToDoubleFunction;
import tensorbuf.RawTensor;
import tensorbuf.TFloat32;
import tensorbuf.TensorFile;

/** Slices, reads and closes a mapped model's tensors on one platform thread and on virtual ones. */
final class VirtualThreads {
  private static final int THREADS = 10_000;
  private static final int TENSORS = 64;
  private static final int ROWS = 256;
  private static final int COLUMNS = 256;
  private static final int WARM_UP_ROUNDS = 2;
  private static final int ROUNDS = 7;

  /** What each thread does for one tensor; it returns how many rows of ones it saw. */
  private interface Task {
    long run(TensorFile model, String name, int rows);
  }

  private record Workload(String name, int rows, Task task) {}

  // The controls use no tensors: they show the best ratio that the machine and the JVM allow.
  private static final List<Workload> WORKLOADS =
      List.of(
          new Workload(
              "getFloat", 100, slicing(row -> row.as(TFloat32.class).getFloat(0, COLUMNS - 1))),
          new Workload("read", 100, slicing(VirtualThreads::readWholeRow)),
          new Workload("control", 100, VirtualThreads::compute),
          new Workload("read", 10, slicing(VirtualThreads::readWholeRow)),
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
      System.out.printf("Rows per second: medians of %d interleaved rounds%n", ROUNDS);
      System.out.println("read by   rows/thread  1 platform thread  10,000 virtual  ratio");
      WORKLOADS.forEach(workload -> compare(model, workload));
    }
  }

  private static void compare(TensorFile model, Workload workload) {
    double[] platform = new double[ROUNDS];
    double[] virtual = new double[ROUNDS];
    for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
      int slot = Math.max(0, round);
      platform[slot] = rate(model, workload, false);
      virtual[slot] = rate(model, workload, true);
    }
    System.out.printf(
        "%-9s %11d %,18.0f %,15.0f %6.2f%n",
        workload.name,
        workload.rows,
        median(platform),
        median(virtual),
        median(virtual) / median(platform));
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

  private static double median(double[] values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }

  private static Path writeModel() throws IOException {
    int bytes = ROWS * COLUMNS * Float.BYTES;
    StringJoiner json = new StringJoiner(",", "{", "}");
    for (int i = 0; i < TENSORS; i++) {
      json.add(
          "\"layer%d\":{\"dtype\":\"F32\",\"shape\":[%d,%d],\"data_offsets\":[%d,%d]}"
              .formatted(i, ROWS, COLUMNS, i * bytes, (i + 1) * bytes));
    }
    byte[] header = (json + " ".repeat(-json.length() & 7)).getBytes(StandardCharsets.UTF_8);
    ByteBuffer file = ByteBuffer.allocate(Long.BYTES + header.length + TENSORS * bytes);
    file.order(ByteOrder.LITTLE_ENDIAN).putLong(header.length).put(header);
    while (file.hasRemaining()) {
      file.putFloat(1);
    }
    return Files.write(Files.createTempFile("model", ".safetensors"), file.array());
  }
}
