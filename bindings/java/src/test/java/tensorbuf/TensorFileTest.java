package tensorbuf;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.ReadOnlyBufferException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TensorFileTest extends LeakChecked {
  @TempDir Path folder;

  /** A safetensors file with w = float32 [7, 8, 9, 10] and é = uint8 [5]. */
  static Path writeModel(Path folder) throws IOException {
    byte[] header =
        """
        {"__metadata__": {"format": "pt", "note": "a\\u0000b"},
         "w": {"dtype": "F32", "shape": [4], "data_offsets": [0, 16]},
         "é": {"dtype": "U8", "shape": [1], "data_offsets": [16, 17]}}
        """
            .getBytes(UTF_8);
    ByteBuffer file = ByteBuffer.allocate(8 + header.length + 17).order(ByteOrder.LITTLE_ENDIAN);
    file.putLong(header.length)
        .put(header)
        .putFloat(7)
        .putFloat(8)
        .putFloat(9)
        .putFloat(10)
        .put((byte) 5);
    return Files.write(folder.resolve("model.safetensors"), file.array());
  }

  @Test
  void listsTensorsAndMetadata() throws IOException {
    try (TensorFile file = TensorFile.open(writeModel(folder));
        RawTensor second = file.get(1)) {
      assertEquals(2, file.size());
      assertEquals(List.of("w", "é"), file.names());
      assertEquals(Map.of("format", "pt", "note", "a\0b"), file.metadata());
      assertEquals(5, second.as(TUint8.class).getByte(0));
      assertFails(NoSuchElementException.class, "bias", () -> file.get("bias"));
      assertFails(IllegalArgumentException.class, "TInt32", () -> file.get("w", TInt32.class));
      assertThrows(IndexOutOfBoundsException.class, () -> file.get(2));
    }
  }

  @Test
  void sliceOutlivesItsFileAndParent() throws IOException {
    RawTensor slice;
    try (TensorFile file = TensorFile.open(writeModel(folder));
        RawTensor w = file.get("w")) {
      slice = w.slice(0, 2, 2);
    }
    assertValues(slice, 9, 10);
    assertEquals(AllocationType.MAPPED, slice.allocationType());
    assertTrue(Tensorbuf.memoryStats().mappedBytes() > 0);
    slice.close();
    assertEquals(0, Tensorbuf.memoryStats().mappedBytes());
  }

  @Test
  void everyWriteToAMappingThrows() throws IOException {
    try (TensorFile file = TensorFile.open(writeModel(folder));
        TFloat32 w = file.get("w", TFloat32.class);
        TFloat32 source = range(4);
        Storage storage = w.storage()) {
      assertFails(IllegalStateException.class, "read-only", () -> w.setFloat(1, 0));
      assertFails(IllegalStateException.class, "read-only", () -> w.copyFrom(source));
      assertFails(IllegalStateException.class, "read-only", () -> w.write(source.data()));
      assertThrows(ReadOnlyBufferException.class, () -> w.data().asByteBuffer().put((byte) 1));
      assertTrue(storage.data().isReadOnly());
      assertValues(w, 7, 8, 9, 10);
    }
  }

  @Test
  void inMemoryTensorsAreWritable() throws IOException {
    try (TensorFile file = TensorFile.open(writeModel(folder), TensorFile.Option.IN_MEMORY);
        TFloat32 w = file.get("w", TFloat32.class)) {
      assertValues(w.setFloat(1, 0), 1, 8, 9, 10);
    }
  }

  @Test
  void opensFromAStorage() throws IOException {
    Path path = writeModel(folder);
    try (Storage whole = Storage.map(path);
        Storage part = Storage.map(path, 1, 20);
        TensorFile file = TensorFile.open(whole);
        RawTensor w = file.get("w")) {
      assertTrue(w.sharesRoot(whole));
      assertEquals(-1, part.data().mismatch(whole.data().asSlice(1, 20)));
      assertThrows(IOException.class, () -> TensorFile.open(part));
    }
  }

  @Test
  void badFilesAreIoExceptions() throws IOException {
    Path cut =
        Files.write(
            folder.resolve("cut.safetensors"),
            Arrays.copyOf(Files.readAllBytes(writeModel(folder)), 40));
    assertFails(IOException.class, "cut.safetensors", () -> TensorFile.open(cut));
    assertFails(
        NoSuchFileException.class, "absent", () -> TensorFile.open(folder.resolve("absent")));
    assertFails(NoSuchFileException.class, "absent", () -> Storage.map(folder.resolve("absent")));
  }
}
