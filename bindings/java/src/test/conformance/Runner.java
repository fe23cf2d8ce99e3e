import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import tensorbuf.*;

/** The Java package's runner. tests/conformance/cases.py describes the commands. */
final class Runner {
  private static final Map<String, Resource> HELD = new HashMap<>();
  private static String[] words;

  private Runner() {}

  public static void main(String[] args) throws IOException {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var output = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    for (String line; (line = input.readLine()) != null; ) {
      words = line.split(" ");
      try {
        output.println("ok " + (store(make()) ? "" : ask()));
      } catch (Exception e) {
        output.println("error " + e.getClass().getSimpleName() + " " + e.getMessage());
      }
    }
  }

  private static boolean store(Resource made) {
    if (made != null) {
      HELD.put(words[1], made);
    }
    return made != null;
  }

  private static Stream<String> items(int at) {
    return words[at].equals("-") ? Stream.empty() : Stream.of(words[at].split(",", -1));
  }

  private static long[] longs(int at) {
    return items(at).mapToLong(Long::parseLong).toArray();
  }

  private static int number(int at) {
    return Integer.parseInt(words[at]);
  }

  private static DataType type(int at) {
    return DataType.forNumpyName(words[at]).orElseThrow();
  }

  private static <T> T get(int at, Class<T> type) {
    return type.cast(HELD.get(words[at]));
  }

  private static Tensor tensor(int at) {
    return get(at, Tensor.class);
  }

  private static String listed(Stream<?> items) {
    String text = items.map(String::valueOf).collect(Collectors.joining(","));
    return text.isEmpty() ? "-" : text;
  }

  /** Null if the command makes no object. */
  private static Resource make() throws IOException {
    return switch (words[0]) {
      case "new" -> {
        double[] values = items(3).mapToDouble(Double::parseDouble).toArray();
        yield Tensor.of(TFloat64.class, Shape.of(longs(2)), MemorySegment.ofArray(values));
      }
      case "zeros" -> Tensor.builder(type(2), Shape.of(longs(3))).allocate();
      case "strings" -> TString.vectorOf(items(2).toArray(String[]::new));
      case "cast" ->
          tensor(2)
              .cast(
                  type(3),
                  Stream.of(CastOption.SATURATE).limit(number(4)).toArray(CastOption[]::new));
      case "reshape" -> tensor(2).reshape(Shape.of(longs(3)));
      case "broadcast" -> tensor(2).broadcast(Shape.of(longs(3)));
      case "transpose" -> tensor(2).transpose(items(3).mapToInt(Integer::parseInt).toArray());
      case "slice" -> tensor(2).slice(number(3), number(4), number(5), number(6));
      case "index" -> tensor(2).index(number(3), number(4));
      case "bitcast" -> tensor(2).bitcast(type(3));
      case "raw" -> tensor(2).rawView();
      case "take" -> tensor(2).take(tensor(3), number(4));
      case "stack", "concatenate" -> {
        List<Tensor> parts = items(2).map(name -> (Tensor) HELD.get(name)).toList();
        Batch batch = words[0].equals("stack") ? Batch.stack(parts) : Batch.concatenate(parts);
        yield (tensor(4) == null ? batch : batch.padding(tensor(4))).axis(number(3)).build();
      }
      case "quantize" -> {
        List<Float> list = items(3).map(Float::valueOf).toList();
        float[] scales = new float[list.size()];
        IntStream.range(0, scales.length).forEach(i -> scales[i] = list.get(i));
        yield tensor(2).withQuantization(Quantization.perChannel(number(5), scales, longs(4)));
      }
      case "open" -> TensorFile.open(Path.of(words[2]));
      case "get" -> get(2, TensorFile.class).get(words[3]);
      case "storage" -> tensor(2).storage();
      case "buffer" -> {
        try (Buffer buffer = Buffer.newBuffer().fill(get(2, Storage.class));
            Storage moved = buffer.moveToStorage()) {
          yield moved.retainReadOnly();
        }
      }
      case "over" ->
          Tensor.builder(type(3), Shape.of(longs(4))).over(get(2, Storage.class), number(5));
      case "dlpack" -> DLPack.adopt(DLPack.export(tensor(2)));
      case "retain" -> Handles.adopt(Handles.give(tensor(2)), RawTensor.class);
      case "fence" -> {
        Fence.Pair pair = Fence.create();
        HELD.put(words[2], pair.signal());
        yield pair.fence();
      }
      default -> null;
    };
  }

  private static Object ask() throws IOException, InterruptedException {
    return switch (words[0]) {
      case "describe" ->
          String.join(
              " ",
              tensor(1).dataType().numpyName(),
              listed(Arrays.stream(tensor(1).shape().asArray()).boxed()),
              listed(Arrays.stream(tensor(1).strides()).boxed()),
              tensor(1).isReadOnly() ? "read-only" : "writable");
      case "values" -> {
        try (RawTensor wide = tensor(1).cast(DataType.FLOAT64)) {
          yield listed(Arrays.stream(wide.data().toArray(ValueLayout.JAVA_DOUBLE)).boxed());
        }
      }
      case "texts" ->
          listed(
              LongStream.range(0, tensor(1).size())
                  .mapToObj(i -> tensor(1).as(TString.class).getString(i)));
      case "scales" -> tensor(1).quantization().orElseThrow().scales()[0];
      case "bytes" -> {
        byte[] bytes = get(1, Storage.class).data().toArray(ValueLayout.JAVA_BYTE);
        yield listed(IntStream.range(0, bytes.length).mapToObj(i -> bytes[i] & 0xFF));
      }
      case "keys" -> listed(get(1, TensorFile.class).keys().stream());
      case "metadata" -> get(1, TensorFile.class).metadata().get(words[2]);
      case "done" -> get(1, Fence.class).isDone() ? 1 : 0;
      case "collect" -> {
        for (int round = 0;
            round < 500 && (round == 0 || Tensorbuf.liveHandleCount() > number(1));
            round++) {
          System.gc();
          Thread.sleep(5);
        }
        yield Tensorbuf.liveHandleCount();
      }
      case "storm" -> storm(tensor(1), number(2));
      default -> {
        act();
        yield "";
      }
    };
  }

  private static void act() throws IOException, InterruptedException {
    switch (words[0]) {
      case "copy" -> tensor(1).copyFrom(tensor(2), CastOption.BROADCAST);
      case "save" ->
          TensorFile.save(
              Path.of(words[1]),
              Map.of(words[2], tensor(3)),
              new SaveOptions().dataType(type(4)).metadata(Map.of(words[5], words[6])));
      case "succeed" -> get(1, Signal.class).complete();
      case "fail" -> get(1, Signal.class).fail(new RuntimeException(words[2]));
      case "wait" -> get(1, Fence.class).await();
      case "close" -> get(1, Resource.class).close();
      case "drop" -> HELD.keySet().removeIf(name -> words[1].equals("*") || words[1].equals(name));
      default -> throw new AssertionError(words[0]);
    }
  }

  private static int storm(Tensor table, int count) {
    AtomicInteger lost = new AtomicInteger(64 * count);
    try (var pool = Executors.newFixedThreadPool(64)) {
      for (int index : IntStream.range(1000, 1000 + 64 * count).toArray()) {
        pool.execute(
            () -> {
              try (TInt32 id = Tensor.of(TInt32.class, Shape.of(), t -> t.setInt(index))) {
                table.take(id, 0);
              } catch (IndexOutOfBoundsException e) {
                lost.addAndGet(e.getMessage().contains(" is " + index + ",") ? -1 : 0);
              }
            });
      }
    }
    return lost.get();
  }
}
