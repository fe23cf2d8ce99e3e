package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Arenas, the pool and shared memory. */
class MemorySourcesTest extends LeakChecked {
  private static final List<TensorArena.Request> REQUESTS =
      List.of(
          TensorArena.Request.of(64, 0, 1),
          TensorArena.Request.of(64, 1, 2),
          TensorArena.Request.of(64, 2, 3),
          TensorArena.Request.persistent(64));

  @Test
  void arenaOverlaysOnlyWhatNeverMeets() {
    TensorArena.Plan plan = TensorArena.plan(REQUESTS);
    assertEquals(192, plan.size());
    assertEquals(plan.offsets().get(0), plan.offsets().get(2));
    assertEquals(Set.of(0L, 64L, 128L), Set.copyOf(plan.offsets()));

    TensorArena arena = TensorArena.allocate(REQUESTS);
    TensorBuilder builder = Tensor.builder(DataType.INT32, Shape.of(16));
    try (TInt32 early = builder.in(arena, 0).as(TInt32.class);
        TInt32 late = builder.in(arena, 2).as(TInt32.class);
        TInt32 state = builder.variable().in(arena, 3).as(TInt32.class)) {
      assertEquals(192, arena.size());
      assertEquals(plan.offsets().get(3), arena.offset(3));
      assertThrows(IndexOutOfBoundsException.class, () -> arena.offset(4));
      assertThrows(IndexOutOfBoundsException.class, () -> builder.in(arena, 4));
      assertThrows(IllegalStateException.class, () -> builder.in(arena, 0));
      arena.close();
      early.setInt(5, 15);
      assertEquals(5, late.getInt(15));
      assertEquals(0, state.getInt(15));
      assertEquals(AllocationType.ARENA, early.allocationType());
      assertEquals(AllocationType.ARENA_PERSISTENT, state.allocationType());
    }
    assertThrows(
        IllegalArgumentException.class,
        () -> TensorArena.plan(List.of(TensorArena.Request.of(1, 2, 1))));
  }

  @Test
  void arenaTakesAnAllocatorAndAnAlignment() {
    List<Long> asked = new ArrayList<>();
    Allocator.Source source =
        (size, alignment) -> {
          asked.add(alignment);
          return Arena.ofAuto().allocate(size, alignment);
        };
    try (Allocator allocator = Allocator.of("mine", source)) {
      TensorArena.allocate(List.of(new TensorArena.Request(8, 4096, 0, 0, false)), allocator)
          .close();
    }
    assertEquals(List.of(4096L), asked);
  }

  @Test
  void poolReusesABlockAndZeroesIt() {
    try (Allocator pool = Allocator.pool(1 << 24)) {
      long address;
      try (Storage first = Storage.allocate(1 << 22, 0, pool)) {
        address = first.data().fill((byte) 1).address();
      }
      try (Storage other = Storage.allocate(1 << 22);
          Storage second = Storage.allocate(1 << 22, 0, pool)) {
        assertEquals(address, second.data().address());
        assertEquals(-1, second.data().mismatch(other.data()));
      }
    }
  }

  @Test
  void sharedMemoryIsSeenThroughItsDescriptor() throws IOException {
    try (TInt8 tensor =
            Tensor.builder(DataType.INT8, Shape.of(4)).allocateShared().as(TInt8.class);
        Storage whole = tensor.storage();
        Storage tail = whole.slice(2, 2)) {
      SharedMemory export = SharedMemory.export(tail);
      Path file = Path.of("/proc/self/fd/" + export.descriptor());
      try (export;
          Storage mapped = SharedMemory.map(export.descriptor(), export.offset(), export.size())) {
        tensor.setByte((byte) 7, 2);
        mapped.data().set(JAVA_BYTE, 1, (byte) 8);
        assertArrayEquals(bytes(0, 0, 7, 8), Arrays.copyOf(Files.readAllBytes(file), 4));
        assertBytes(tensor, 0, 0, 7, 8);
        assertTrue(tail.isShared() && !mapped.isShared());
        assertEquals(AllocationType.MAPPED, mapped.allocationType());
        assertThrows(IllegalStateException.class, () -> SharedMemory.export(mapped));
        assertThrows(
            IndexOutOfBoundsException.class,
            () -> SharedMemory.map(export.descriptor(), 0, 1 << 20));
      }
      assertFalse(Files.exists(file));
      assertThrows(IllegalStateException.class, export::descriptor);
    }
  }

  @Test
  void mappingMayBeReadOnlyAndPassedOn() {
    try (Storage storage = Storage.allocateShared(8);
        SharedMemory export = SharedMemory.export(storage);
        Storage kept = SharedMemory.map(export.descriptor(), 0, 8, SharedMemory.Option.values());
        SharedMemory again = SharedMemory.export(kept);
        Storage last = SharedMemory.map(again.descriptor(), 0, 8)) {
      storage.data().set(JAVA_LONG, 0, 42);
      assertEquals(42, last.data().get(JAVA_LONG, 0));
      assertTrue(kept.isReadOnly() && last.isReadOnly());
    }
  }
}
