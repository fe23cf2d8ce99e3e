package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

class ReadinessTest extends Concurrent {
  private static final Duration BRIEF = Duration.ofMillis(1);

  private static float first(Tensor tensor, MemorySegment to) {
    tensor.read(to);
    return to.get(JAVA_FLOAT, 0);
  }

  private static float firstOfNew(Tensor tensor) {
    try (tensor) {
      return tensor.as(TFloat32.class).getFloat(0, 0);
    }
  }

  /** Each way to read element [0, 0] of a tensor of 2 by 2. */
  static List<Function<TFloat32, Float>> readers() {
    return List.of(
        t -> t.getFloat(0, 0),
        t -> firstOfNew(t.transpose()),
        t -> firstOfNew(t.copy()),
        t -> firstOfNew(t.resize(t.shape())),
        t -> firstOfNew(DLPack.adopt(DLPack.export(t))),
        t -> firstOfNew(Protos.fromTensorProto(Protos.toTensorProto(t))),
        t -> firstOfNew(Tensor.of(TFloat32.class, t.shape(), to -> to.copyFrom(t))),
        t -> first(t, MemorySegment.ofArray(new float[4])),
        t -> first(t, MemorySegment.ofArray(new float[1])),
        t -> t.data().get(JAVA_FLOAT, 0),
        t -> {
          try (Arena arena = Arena.ofConfined()) {
            return first(t, arena.allocate(JAVA_FLOAT, 4));
          }
        },
        t -> {
          try (Storage storage = t.storage()) {
            return storage.data().get(JAVA_FLOAT, 0);
          }
        },
        t -> {
          try (Storage storage = t.storage();
              Buffer buffer = Buffer.newBuffer().fill(storage)) {
            return buffer.data().get(JAVA_FLOAT, 0);
          }
        });
  }

  /** Each way to set that element to 9. */
  static List<Consumer<TFloat32>> writers() {
    return List.of(
        t -> t.setFloat(9, 0, 0),
        t -> t.write(MemorySegment.ofArray(new float[] {9, 1, 2, 3})),
        t -> t.write(MemorySegment.ofArray(new float[] {9})),
        t -> t.data().set(JAVA_FLOAT, 0, 9),
        t -> {
          try (RawTensor strided = t.transpose()) {
            strided.as(TFloat32.class).setFloat(9, 0, 0);
          }
        },
        t -> {
          try (Arena arena = Arena.ofConfined()) {
            t.write(arena.allocateFrom(JAVA_FLOAT, 9));
          }
        },
        t -> {
          try (Storage storage = t.storage()) {
            storage.data().set(JAVA_FLOAT, 0, 9);
          }
        },
        t -> {
          try (TFloat32 source = floats(t.shape(), 9, 1, 2, 3)) {
            t.copyFrom(source);
          }
        });
  }

  @Test
  void everyReadWaitsForAWriteWithoutPinning() throws Exception {
    for (Function<TFloat32, Float> reader : readers()) {
      try (TFloat32 tensor = range(2, 2);
          Fence.Pair pair = Fence.create();
          RawTensor worker = tensor.attachFence(pair.fence(), Access.WRITE)) {
        Future<Float> value = parked(() -> reader.apply(tensor));
        worker.as(TFloat32.class).setFloat(7, 0, 0);
        pair.signal().complete();
        assertEquals(7, value.get());
      }
    }
  }

  @Test
  void everyWriteWaitsForAReadAndIsSeen() throws Exception {
    for (Consumer<TFloat32> writer : writers()) {
      try (TFloat32 tensor = range(2, 2);
          Fence.Pair pair = Fence.create();
          RawTensor worker = tensor.attachFence(pair.fence(), Access.READ)) {
        long version = tensor.version();
        tensor.setChanged(false);
        Future<?> write = parked(Executors.callable(() -> writer.accept(tensor)));
        assertValues(worker, 0, 1, 2, 3);
        assertEquals(0, tensor.getFloat(0, 0));
        assertFalse(tensor.hasChanged());
        pair.signal().complete();
        write.get();
        assertValues(tensor, 9, 1, 2, 3);
        assertTrue(tensor.hasChanged() && tensor.version() > version);
      }
    }
  }

  @Test
  void crowdOfVirtualThreadsNeedsFewPlatformOnes() throws Exception {
    try (TFloat32 tensor = range(2);
        Fence.Pair pair = Fence.create()) {
      tensor.attachFence(pair.fence(), Access.WRITE).close();
      int threads = Thread.getAllStackTraces().size() + Runtime.getRuntime().availableProcessors();
      List<Future<Float>> values = new ArrayList<>();
      for (int i = 0; i < 200; i++) {
        values.add(parked(() -> tensor.getFloat(1)));
      }
      assertTrue(Thread.getAllStackTraces().size() < threads + 50);
      try (ExecutorService virtual = Executors.newVirtualThreadPerTaskExecutor()) {
        virtual
            .submit(
                () -> assertThrows(TimeoutException.class, () -> tensor.waitForReadReady(BRIEF)))
            .get();
      }
      pair.signal().complete();
      for (Future<Float> value : values) {
        assertEquals(1, value.get());
      }
    }
  }

  @Test
  void waitsTimeOut() throws TimeoutException {
    try (TFloat32 tensor = range(2);
        Fence.Pair reading = Fence.create();
        Fence.Pair writing = Fence.create()) {
      tensor.attachFence(reading.fence(), Access.READ).close();
      tensor.waitForReadReady(Duration.ZERO);
      assertThrows(TimeoutException.class, () -> tensor.waitForWriteReady(BRIEF));
      tensor.attachFence(writing.fence(), Access.OVERWRITE).close();
      assertThrows(TimeoutException.class, () -> tensor.waitForReadReady(Duration.ofDays(-1)));
      reading.signal().complete();
      writing.signal().complete();
      tensor.waitForWriteReady(Duration.ZERO);
    }
  }

  @Test
  void failedWriteSpoilsTheBytesUntilTheyAreReplacedOrAccepted() {
    List<Consumer<TFloat32>> cures =
        List.of(
            t -> t.setChanged(true), t -> t.write(MemorySegment.ofArray(new float[] {0, 1, 2, 3})));
    for (Consumer<TFloat32> cure : cures) {
      try (TFloat32 tensor = range(2, 2);
          Fence.Pair pair = Fence.create()) {
        tensor.attachFence(pair.fence(), Access.WRITE).close();
        pair.signal().fail(new IOException("no disk"));
        readers()
            .forEach(
                read ->
                    assertFails(IllegalStateException.class, "no disk", () -> read.apply(tensor)));
        cure.accept(tensor);
        assertValues(tensor, 0, 1, 2, 3);
      }
    }
  }

  @Test
  void stringsWaitToo() throws Exception {
    try (TString tensor = TString.vectorOf("old");
        Fence.Pair pair = Fence.create();
        RawTensor worker = tensor.attachFence(pair.fence(), Access.WRITE)) {
      Future<String> value = parked(() -> tensor.getString(0));
      worker.as(TString.class).setString("n", 0).setString("new", 0);
      pair.signal().complete();
      assertEquals("new", value.get());
    }
  }
}
