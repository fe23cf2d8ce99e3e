package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

class DelegateTest extends Concurrent {
  /** A device whose buffers are Java arrays. It logs each call. */
  private static class Gadget implements Delegate.Backend {
    final List<float[]> buffers = new CopyOnWriteArrayList<>();
    final List<String> log = new CopyOnWriteArrayList<>();
    volatile MemorySegment lastHost;

    @Override
    public long allocate(long size) {
      buffers.add(new float[(int) size / Float.BYTES]);
      return buffers.size() - 1;
    }

    @Override
    public Fence copyFrom(long buffer, MemorySegment host) throws IOException {
      log.add("from");
      lastHost = host;
      return run(() -> host.copyFrom(MemorySegment.ofArray(buffers.get((int) buffer))));
    }

    @Override
    public Fence copyTo(long buffer, MemorySegment host) throws IOException {
      log.add("to");
      lastHost = host;
      return run(() -> MemorySegment.ofArray(buffers.get((int) buffer)).copyFrom(host));
    }

    @Override
    public void free(long buffer) {
      log.add("free " + buffer);
    }

    @Override
    public void destroy() {
      log.add("destroy");
    }

    Fence run(Runnable copy) throws IOException {
      copy.run();
      return null;
    }
  }

  private static class AsyncGadget extends Gadget {
    volatile CompletableFuture<Void> gate = CompletableFuture.completedFuture(null);

    @Override
    Fence run(Runnable copy) {
      return Fence.of(gate.thenRunAsync(copy));
    }
  }

  /** A stale tensor of 2 by 2, whose buffer holds 7, 1, 2, 3. */
  private static TFloat32 onDevice(Delegate delegate, Gadget gadget) {
    gadget.buffers.add(new float[] {7, 1, 2, 3});
    try (Storage storage = delegate.adopt(gadget.buffers.size() - 1, 16)) {
      return Tensor.builder(DataType.FLOAT32, Shape.of(2, 2)).over(storage, 0).as(TFloat32.class);
    }
  }

  @Test
  void everyReadFetchesOnce() {
    for (Gadget gadget : List.of(new Gadget(), new AsyncGadget())) {
      try (Delegate delegate = Delegate.of("gadget", gadget)) {
        for (Function<TFloat32, Float> reader : ReadinessTest.readers()) {
          try (TFloat32 tensor = onDevice(delegate, gadget)) {
            assertTrue(tensor.isStale());
            assertEquals(7, reader.apply(tensor));
            assertEquals(7, reader.apply(tensor));
            assertFalse(tensor.isStale());
            gadget.buffers.getLast()[0] = 8;
            tensor.setStale();
            assertEquals(8, reader.apply(tensor));
          }
        }
      }
      assertEquals(2 * ReadinessTest.readers().size(), Collections.frequency(gadget.log, "from"));
    }
  }

  @Test
  void everyWriteReachesTheDevice() {
    for (Gadget gadget : List.of(new Gadget(), new AsyncGadget())) {
      try (Delegate delegate = Delegate.of("gadget", gadget)) {
        for (Consumer<TFloat32> writer : ReadinessTest.writers()) {
          try (TFloat32 tensor = onDevice(delegate, gadget)) {
            for (int round = 0; round < 2; round++) { // first stale, then with both sides equal
              writer.accept(tensor);
              gadget.buffers.getLast()[0] = 0;
              delegate.waitForDeviceReady(tensor, Access.READ);
              assertArrayEquals(new float[] {9, 1, 2, 3}, gadget.buffers.getLast());
              assertTrue(gadget.lastHost.isReadOnly());
            }
          }
        }
      }
    }
  }

  @Test
  void boundTensorCopiesOnlyWhatIsNeededAndOutlivesTheWrapper() throws Exception {
    Gadget gadget = new Gadget();
    try (TFloat32 tensor = range(2, 2);
        RawTensor row = tensor.index(0, 1)) {
      assertEquals(OptionalLong.empty(), tensor.bufferHandle());
      assertEquals(Optional.empty(), tensor.delegate());
      try (Delegate first = Delegate.of("gadget", gadget)) {
        first.bind(tensor);
        assertThrows(IllegalArgumentException.class, () -> first.bind(tensor, 5));
      }
      collect();
      try (Delegate delegate = row.delegate().orElseThrow()) {
        assertEquals(new Delegate.Location(0, 8), delegate.waitForDeviceReady(row, Access.WRITE));
        assertEquals(OptionalLong.of(0), tensor.bufferHandle());
        gadget.buffers.getFirst()[2] = 5;
        assertValues(row, 5, 3);
        delegate.waitForDeviceReady(tensor, Access.OVERWRITE, Duration.ZERO);
        tensor.write(MemorySegment.ofArray(new float[4]));
      }
    }
    assertEquals(List.of("to", "from", "free 0", "destroy"), gadget.log);
    assertThrows(IllegalStateException.class, () -> gadget.lastHost.get(JAVA_BYTE, 0));
  }

  @Test
  void workerWhoOverwritesFetchesNothing() {
    Gadget gadget = new Gadget();
    try (Delegate delegate = Delegate.of("gadget", gadget);
        TFloat32 tensor = onDevice(delegate, gadget);
        Fence.Pair pair = Fence.create();
        TFloat32 worker = tensor.attachFence(pair.fence(), Access.OVERWRITE).as(TFloat32.class)) {
      worker.setFloat(4, 0, 0).setFloat(5, 0, 1).setFloat(6, 1, 0).setFloat(7, 1, 1);
      pair.signal().complete();
      assertValues(tensor, 4, 5, 6, 7);
      assertEquals(List.of(), gadget.log);
    }
  }

  @Test
  void failedCopyLeavesTheBytesStale() {
    AtomicBoolean broken = new AtomicBoolean(true);
    Gadget gadget =
        new Gadget() {
          @Override
          Fence run(Runnable copy) throws IOException {
            if (broken.get()) {
              throw new IOException("unplugged");
            }
            return super.run(copy);
          }
        };
    try (Delegate delegate = Delegate.of("gadget", gadget);
        TFloat32 tensor = onDevice(delegate, gadget)) {
      assertFails(IllegalStateException.class, "unplugged", () -> tensor.getFloat(0, 0));
      assertTrue(tensor.isStale());
      broken.set(false);
      assertEquals(7, tensor.getFloat(0, 0));
    }
  }

  @Test
  void lateFailureReachesAVirtualThread() throws Exception {
    AsyncGadget gadget = new AsyncGadget();
    gadget.gate = new CompletableFuture<>();
    try (Delegate delegate = Delegate.of("gadget", gadget);
        TFloat32 tensor = onDevice(delegate, gadget)) {
      Future<Float> value = parked(() -> tensor.getFloat(0, 0));
      gadget.gate.completeExceptionally(new IOException("unplugged"));
      assertFails(ExecutionException.class, "unplugged", value::get);
      gadget.gate = new CompletableFuture<>();
      assertThrows(TimeoutException.class, () -> tensor.waitForReadReady(Duration.ofMillis(1)));
      gadget.gate.complete(null);
      assertEquals(7, tensor.getFloat(0, 0));
      assertEquals(List.of("from", "from"), gadget.log);
    }
  }

  @Test
  void whatABackendLacksIsUnsupported() {
    try (Delegate delegate = Delegate.of("bare", (_, _) -> null);
        TFloat32 tensor = range(1)) {
      assertThrows(UnsupportedOperationException.class, () -> delegate.allocate(4));
      assertThrows(
          IllegalStateException.class, () -> delegate.waitForDeviceReady(tensor, Access.READ));
      delegate.bind(tensor, 0);
      assertThrows(
          UnsupportedOperationException.class,
          () -> delegate.waitForDeviceReady(tensor, Access.READ));
      assertThrows(IllegalArgumentException.class, () -> delegate.adopt(-1, 4));
    }
  }

  /** A callback or a block inside a critical call would end or hang the JVM. */
  @Test
  void heapCopiesSurviveABindAndAFenceAtTheSameMoment() throws Exception {
    Gadget gadget = new Gadget();
    try (Delegate delegate = Delegate.of("gadget", gadget);
        ExecutorService threads = Executors.newCachedThreadPool()) {
      for (int round = 0; round < 100; round++) {
        try (TFloat32 tensor = range(2, 2);
            RawTensor strided = tensor.transpose();
            Fence.Pair pair = Fence.create()) {
          Future<?> device =
              threads.submit(
                  () -> {
                    try (RawTensor worker = tensor.attachFence(pair.fence(), Access.WRITE)) {
                      delegate.bind(tensor);
                      delegate.waitForDeviceReady(worker, Access.WRITE);
                    } finally {
                      pair.signal().complete();
                    }
                  });
          for (boolean last = false; !last; ) {
            last = device.isDone();
            assertValues(tensor, 0, 1, 2, 3);
            assertValues(strided, 0, 2, 1, 3);
          }
          device.get();
        }
      }
    }
    assertEquals(100, Collections.frequency(gadget.log, "from"));
  }
}
