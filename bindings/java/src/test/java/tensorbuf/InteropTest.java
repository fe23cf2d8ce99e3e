package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

class InteropTest extends LeakChecked {
  @Test
  void handleIsAdoptedAsATypedTensor() {
    try (TFloat32 tensor = range(2)) {
      long handle = Handles.give(tensor);
      assertFails(
          IllegalArgumentException.class, "TInt32", () -> Handles.adopt(handle, TInt32.class));
      try (TFloat32 adopted = Handles.adopt(handle, TFloat32.class)) {
        assertEquals(1, adopted.getFloat(1));
      }
    }
  }

  @Test
  void adoptingTakesAHandleAndRetainingDoesNot() {
    try (TFloat32 tensor = range(2)) {
      long handle = Handles.give(tensor);
      assertFails(
          IllegalArgumentException.class, "Storage", () -> Handles.adopt(handle, Storage.class));
      try (RawTensor retained = Handles.retain(handle, RawTensor.class);
          Tensor adopted = Handles.adopt(handle, Tensor.class)) {
        assertThrows(IllegalArgumentException.class, () -> Handles.release(handle));
        assertThrows(IllegalArgumentException.class, () -> Handles.adopt(handle, RawTensor.class));
        assertValues(retained, 0, 1);
        assertEquals(tensor.data().address(), adopted.data().address());
      }
    }
  }

  @Test
  void everyKindOfHandlePasses(@TempDir Path folder) throws IOException {
    Fence.Pair pair = Fence.create();
    for (Resource resource :
        List.of(
            pair.fence(),
            pair.signal(),
            TensorArena.allocate(List.of()),
            Delegate.of("d", (_, _) -> null),
            Storage.allocate(1),
            ReleaseQueue.create(),
            Allocator.of("a", Arena.ofAuto()::allocate),
            TensorFile.open(TensorFileTest.writeModel(folder)))) {
      try (resource;
          Resource back = Handles.adopt(Handles.give(resource), Resource.class)) {
        assertEquals(resource.getClass(), back.getClass());
      }
    }
  }

  @Test
  void releaseDeallocatorEndsAGivenHandle() throws Throwable {
    try (TFloat32 tensor = range(2)) {
      long handle = Handles.give(tensor);
      assertFalse(tensor.isOnlyReference());
      callC(Handles.releaseDeallocator(), 0L, 0L, handle);
      assertTrue(tensor.isOnlyReference());
    }
  }

  @Test
  void dlpackRoundTripsAtOneAddress() {
    try (TFloat32 tensor = range(2, 2);
        RawTensor readOnly = tensor.retainReadOnly();
        RawTensor versioned = DLPack.adopt(DLPack.export(readOnly));
        RawTensor legacy = DLPack.adoptLegacy(DLPack.exportLegacy(tensor))) {
      assertEquals(tensor.data().address(), versioned.data().address());
      assertEquals(tensor.data().address(), legacy.data().address());
      assertTrue(versioned.isReadOnly());
      assertThrows(IllegalStateException.class, () -> DLPack.exportLegacy(readOnly));
      assertThrows(IllegalArgumentException.class, () -> DLPack.adopt(MemorySegment.NULL));
    }
  }

  @Test
  void deviceMemoryIsNeverTouched() {
    // A DLManagedTensor: a float32 scalar on CUDA device 1, with no deleter.
    MemorySegment managed =
        Arena.global().allocateFrom(JAVA_LONG, 0x1000, 2 | 1L << 32, 0x12002L << 32, 0, 0, 0, 0, 0);
    try (TFloat32 tensor = DLPack.adoptLegacy(managed).as(TFloat32.class);
        Storage storage = tensor.storage()) {
      assertEquals(new Device(2, 1), tensor.device());
      assertEquals(AllocationType.DEVICE, tensor.allocationType());
      List<Executable> uses =
          List.of(
              tensor::getFloat,
              tensor::data,
              tensor::copy,
              storage::data,
              () -> tensor.setFloat(1));
      uses.forEach(use -> assertThrows(IllegalStateException.class, use));
    }
  }

  @Test
  void arrowRoundTripsAtOneAddress() throws Throwable {
    try (Arena arena = Arena.ofConfined();
        TFloat32 tensor = range(2, 3);
        RawTensor strided = tensor.slice(1, 0, 2)) {
      MemorySegment schema = arena.allocate(Arrow.SCHEMA_BYTES, 8);
      MemorySegment array = arena.allocate(Arrow.ARRAY_BYTES, 8);
      assertThrows(IllegalStateException.class, () -> Arrow.export(strided, schema, array));
      assertFails(
          IllegalArgumentException.class, "array", () -> Arrow.export(tensor, schema, schema));
      for (Tensor source : List.of(tensor, strided)) {
        Arrow.export(
            source, schema, MemorySegment.ofAddress(array.address()), Arrow.Option.ALLOW_COPY);
        try (RawTensor back = Arrow.adopt(schema, array)) {
          assertEquals(source.shape(), back.shape());
          assertEquals(source == tensor, back.data().address() == tensor.data().address());
        }
        callC(schema.get(ADDRESS, 56), schema.address());
      }
    }
  }
}
