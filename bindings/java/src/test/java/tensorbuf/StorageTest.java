package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

class StorageTest extends LeakChecked {
  @Test
  void slicesKnowTheirRoot() {
    try (Storage storage = Storage.allocate(100, 256);
        Storage slice = storage.slice(10, 50);
        Storage inner = slice.slice(5, 5);
        Storage root = inner.root();
        Storage other = Storage.allocate(0)) {
      assertEquals(0, storage.data().address() % 256);
      assertEquals(storage.data().address() + 15, inner.data().address());
      assertEquals(15, inner.rootOffset());
      assertEquals(100, root.size());
      assertTrue(inner.ownsMemory() && inner.sharesRoot(storage));
      assertFalse(other.sharesRoot(storage));
      assertEquals(Optional.of("default"), inner.allocatorName());
      assertEquals(Device.CPU, inner.device());
      assertThrows(IndexOutOfBoundsException.class, () -> slice.slice(-1, 2));
    }
    assertFails(IllegalArgumentException.class, "size is negative", () -> Storage.allocate(-1));
  }

  @Test
  void wrappingKeepsTheSegmentReachable() throws InterruptedException {
    ByteBuffer direct = ByteBuffer.allocateDirect(8).put(3, (byte) 7);
    WeakReference<ByteBuffer> weak = new WeakReference<>(direct);
    try (Storage storage = Storage.wrap(MemorySegment.ofBuffer(direct).asReadOnly())) {
      direct = null;
      collect();
      assertNotNull(weak.get());
      assertEquals(7, storage.data().get(JAVA_BYTE, 3));
      assertTrue(storage.data().isReadOnly());
      assertFalse(storage.ownsMemory());
      assertEquals(OptionalLong.empty(), storage.allocatedBytes());
      assertEquals(AllocationType.CUSTOM, storage.allocationType());
    }
    collectUntil(() -> weak.get() == null);
  }

  @Test
  void memoryThatCouldVanishIsNotWrapped() {
    try (Arena confined = Arena.ofConfined();
        Arena shared = Arena.ofShared()) {
      for (MemorySegment segment :
          List.of(
              confined.allocate(8),
              shared.allocate(8),
              MemorySegment.ofBuffer(shared.allocate(8).asByteBuffer()))) {
        assertFails(IllegalArgumentException.class, "arena", () -> Storage.wrap(segment));
      }
    }
    assertFails(
        IllegalArgumentException.class,
        "heap",
        () -> Storage.wrap(MemorySegment.ofArray(new int[1])));
  }

  @Test
  void throwingDeallocatorIsReported() {
    RuntimeException error = new RuntimeException();
    Storage storage =
        Storage.wrap(
            Arena.ofAuto().allocate(1),
            () -> {
              throw error;
            });
    assertEquals(List.of(error), uncaughtDuring(storage::close));
  }

  @Test
  void allocatorOutlivesItsHandleAndGetsEverythingBack() {
    List<String> log = new ArrayList<>();
    Allocator.Source source =
        new Allocator.Source() {
          @Override
          public MemorySegment allocate(long size, long alignment) {
            return Arena.ofAuto().allocate(size + 8, alignment).fill((byte) -1);
          }

          @Override
          public void deallocate(MemorySegment segment) {
            log.add("deallocate " + segment.byteSize());
          }

          @Override
          public void destroy() {
            log.add("destroy");
          }
        };
    RawTensor tensor;
    try (Allocator allocator = Allocator.of("padded", source)) {
      tensor = Tensor.builder(DataType.FLOAT32, Shape.of(2)).allocate(allocator);
    }
    try (tensor;
        Storage storage = tensor.storage()) {
      assertValues(tensor, 0, 0);
      assertEquals(Optional.of("padded"), storage.allocatorName());
      assertEquals(OptionalLong.of(16), storage.allocatedBytes());
      assertEquals(List.of(), log);
    }
    assertEquals(List.of("deallocate 16", "destroy"), log);
  }

  @Test
  void badAllocatorsFailTheAllocation() {
    Arena arena = Arena.ofAuto();
    assertAllocationFails(
        OutOfMemoryError.class,
        "pool is empty",
        (_, _) -> {
          throw new OutOfMemoryError("pool is empty");
        });
    assertAllocationFails(IllegalStateException.class, "NullPointer", (_, _) -> null);
    assertAllocationFails(
        IllegalStateException.class, "8 writable", (_, _) -> arena.allocate(7, 64));
    assertAllocationFails(
        IllegalStateException.class, "8 writable", (_, _) -> arena.allocate(8, 64).asReadOnly());
    assertAllocationFails(
        IllegalStateException.class, "multiple of 64", (_, _) -> arena.allocate(9, 64).asSlice(1));
  }

  private static void assertAllocationFails(
      Class<? extends Throwable> type, String words, Allocator.Source source) {
    try (Allocator allocator = Allocator.of("bad", source)) {
      assertFails(type, words, () -> Storage.allocate(8, 0, allocator));
    }
  }

  @Test
  void releaseQueueGivesTokensBack() {
    try (ReleaseQueue queue = ReleaseQueue.create()) {
      Storage storage = queue.wrap(Arena.global().allocate(8), -7);
      assertTrue(queue.descriptor() > 2);
      assertArrayEquals(new long[0], queue.drain(Duration.ofMillis(-1)));
      storage.close();
      assertArrayEquals(new long[] {-7}, queue.drain(Duration.ofSeconds(Long.MAX_VALUE)));
      assertFails(
          IllegalArgumentException.class,
          "global",
          () -> queue.wrap(Arena.ofAuto().allocate(8), 1));
    }
  }

  @Test
  void closingAQueueEndsItsDrain() throws InterruptedException {
    ReleaseQueue queue = ReleaseQueue.create();
    AtomicReference<Throwable> thrown = new AtomicReference<>();
    Thread drainer =
        Thread.ofPlatform()
            .uncaughtExceptionHandler((_, e) -> thrown.set(e))
            .start(() -> queue.drain(Duration.ofDays(1)));
    while (Arrays.stream(drainer.getStackTrace())
        .noneMatch(frame -> frame.getMethodName().equals("result"))) {
      Thread.sleep(1);
    }
    queue.close();
    drainer.join();
    assertInstanceOf(CancellationException.class, thrown.get());
    assertEquals("closed ReleaseQueue", queue.toString());
  }

  @Test
  void accountingSeesEachKindOfMemory() {
    MemoryStats before = Tensorbuf.memoryStats();
    try (RawTensor tensor =
            Tensor.builder(DataType.UINT8, Shape.of(100)).name("suspect").allocate();
        Storage wrapped = Storage.wrap(Arena.ofAuto().allocate(30))) {
      MemoryStats now = Tensorbuf.memoryStats();
      assertEquals(before.liveHandles() + 2, now.liveHandles());
      assertEquals(before.allocatedBytes() + 100, now.allocatedBytes());
      assertEquals(before.wrappedBytes() + 30, now.wrappedBytes());
      assertTrue(tensor.describe().contains("suspect"));
      assertTrue(
          Tensorbuf.describeLiveHandles()
              .containsAll(List.of(tensor.describe(), wrapped.toString())));
    }
  }
}
