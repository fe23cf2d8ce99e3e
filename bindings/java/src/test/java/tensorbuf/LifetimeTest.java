package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import tensorbuf.internal.Native;

class LifetimeTest extends LeakChecked {
  private final AtomicInteger freed = new AtomicInteger();

  /** Bytes of value 1, which become 0 when the library lets go of them. */
  private TUint8 watched(long size) {
    MemorySegment bytes = Arena.ofAuto().allocate(size).fill((byte) 1);
    Runnable wipe =
        () -> {
          bytes.fill((byte) 0);
          freed.incrementAndGet();
        };
    try (Storage storage = Storage.wrap(bytes, wipe)) {
      return Tensor.builder(DataType.UINT8, Shape.of(size)).over(storage, 0).as(TUint8.class);
    }
  }

  @Test
  void everythingThrowsAfterClose() {
    TUint8 tensor = watched(4);
    MemorySegment segment = tensor.data();
    ByteBuffer buffer = segment.asByteBuffer();
    tensor.asRawTensor().close();
    tensor.close();
    assertEquals(1, freed.get());
    List<Executable> uses =
        List.of(
            tensor::data,
            tensor::copy,
            tensor::name,
            tensor::retain,
            buffer::get,
            () -> tensor.getByte(0),
            () -> tensor.setByte((byte) 1, 0),
            () -> segment.get(JAVA_BYTE, 0));
    uses.forEach(use -> assertThrows(IllegalStateException.class, use));
    assertEquals("UINT8 tensor with shape [4]", tensor.toString());
  }

  @Test
  void lastOwnerFrees() {
    TUint8 tensor = watched(4);
    RawTensor retained = tensor.retain();
    tensor.close();
    assertEquals(1, retained.data().get(JAVA_BYTE, 3));
    retained.close();
    assertEquals(1, freed.get());
  }

  @Test
  void segmentKeepsAForgottenTensorAlive() throws InterruptedException {
    ByteBuffer view = watched(4).data().asSlice(2).asByteBuffer();
    collect();
    assertEquals(1, view.get(0));
    view = null;
    collectUntil(() -> freed.get() == 1);
  }

  @Test
  void callKeepsAForgottenTensorAlive() throws Exception {
    int size = 1 << 22;
    MemorySegment ones = Arena.ofAuto().allocate(size).fill((byte) 1);
    MemorySegment copy = Arena.ofAuto().allocate(size);
    int rounds = 30;
    CompletableFuture<Void> reader =
        CompletableFuture.runAsync(
            () -> {
              for (int i = 0; i < rounds; i++) {
                watched(size).read(copy);
                assertEquals(-1, copy.mismatch(ones));
              }
            });
    collectUntil(reader::isDone);
    reader.get();
    collectUntil(() -> freed.get() == rounds);
  }

  @Test
  void closeRacingReadsGivesWholeValuesOrAnException() throws Exception {
    int rounds = 200;
    try (ExecutorService threads = Executors.newCachedThreadPool()) {
      for (int round = 0; round < rounds; round++) {
        TUint8 tensor = watched(4096);
        boolean expose = round % 2 == 0;
        CyclicBarrier start = new CyclicBarrier(2);
        Future<?> reader =
            threads.submit(
                () -> {
                  byte[] copy = new byte[4096];
                  start.await();
                  return assertThrows(
                      IllegalStateException.class,
                      () -> {
                        while (true) {
                          tensor.read(MemorySegment.ofArray(copy));
                          assertEquals(1, copy[4095]);
                          assertEquals(
                              1, expose ? tensor.data().get(JAVA_BYTE, 9) : tensor.getByte(9));
                        }
                      });
                });
        start.await();
        Future<?> closer = threads.submit(tensor::close);
        tensor.close();
        closer.get();
        reader.get();
      }
    }
    assertEquals(rounds, freed.get());
  }

  @Test
  void closeIsRefusedWhileANativeCallUsesTheSegment() throws Throwable {
    TUint8 tensor = watched(4);
    AtomicReference<Throwable> refusal = new AtomicReference<>();
    Buffer callback =
        new Buffer()
            .dataDeallocator(
                (_, _) -> refusal.set(assertThrows(IllegalStateException.class, tensor::close)));
    Native.link(callback.dataDeallocator(), FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG))
        .invokeExact(tensor.data(), 0L);
    assertNotNull(refusal.get());
    assertEquals(1, tensor.getByte(0));
    tensor.close();
    assertEquals(1, freed.get());
  }

  @Test
  void virtualThreadsUseAndCloseEachOthersTensors() throws Exception {
    List<Future<Byte>> results = new ArrayList<>();
    try (TUint8 tensor = watched(1000);
        ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int i = 0; i < 1000; i++) {
        RawTensor element = tensor.index(0, i);
        MemorySegment data = element.data();
        results.add(
            threads.submit(
                () -> {
                  try (element) {
                    Thread.yield();
                    return data.get(JAVA_BYTE, 0);
                  }
                }));
      }
    }
    for (Future<Byte> result : results) {
      assertEquals((byte) 1, result.get());
    }
    assertEquals(1, freed.get());
  }
}
