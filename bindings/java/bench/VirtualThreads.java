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

  /** A way to read a row of ones, and how many rows each of the threads reads. */
  private record Workload(String name, int rows, ToDoubleFunction<RawTensor> lastElement) {}

  private static final List<Workload> WORKLOADS =
      List.of(
          new Workload("getFloat", 100, row -> row.as(TFloat32.class).getFloat(0, COLUMNS - 1)),
          new Workload("read", 100, VirtualThreads::readWholeRow),
          new Workload("read", 10, VirtualThreads::readWholeRow),
          new Workload("read", 1, VirtualThreads::readWholeRow),
          new Workload(
              "data", 1, row -> row.data().getAtIndex(ValueLayout.JAVA_FLOAT, COLUMNS - 1)));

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
        Runnable task = () -> total.add(readRows(model, name, workload));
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

  private static long readRows(TensorFile model, String name, Workload workload) {
    double sum = 0;
    try (RawTensor tensor = model.get(name)) {
      for (int i = 0; i < workload.rows; i++) {
        try (RawTensor row = tensor.slice(0, i, 1)) {
          sum += workload.lastElement.applyAsDouble(row);
        }
      }
    }
    return (long) sum;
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
