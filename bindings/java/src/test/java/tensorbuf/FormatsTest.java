package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static tensorbuf.TensorFile.Option.COPY_ON_WRITE;
import static tensorbuf.TensorFile.Option.IN_MEMORY;
import static tensorbuf.TensorFile.Option.NO_COPY;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Opens files that are put together here, from the formats' own descriptions. */
class FormatsTest extends LeakChecked {
  private static final byte[] FLOAT_ONE = {0, 0, (byte) 0x80, 0x3f};

  @TempDir Path folder;

  /** An npy file of one element. */
  private static byte[] npy(String type, byte... element) {
    String header = "{'descr': '%s', 'fortran_order': False, 'shape': (1,), }".formatted(type);
    return ByteBuffer.allocate(128 + element.length)
        .put(new byte[] {(byte) 0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, 118, 0})
        .put("%-117s\n".formatted(header).getBytes(UTF_8))
        .put(element)
        .array();
  }

  private Path writeCompressedNpz() throws IOException {
    Path path = folder.resolve("one.npz");
    try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(path))) {
      zip.putNextEntry(new ZipEntry("one.npy"));
      zip.write(npy("<f4", FLOAT_ONE));
    }
    return path;
  }

  private static ByteBuffer putText(ByteBuffer file, String text) {
    return file.putLong(text.length()).put(text.getBytes(UTF_8));
  }

  /** A GGUF file with name = "12", layers = 12, and q = one Q8_0 block of 0.5 * [-16, 16). */
  static Path writeGguf(Path folder) throws IOException {
    ByteBuffer file = ByteBuffer.allocate(256).order(LITTLE_ENDIAN);
    file.put("GGUF".getBytes(UTF_8)).putInt(3).putLong(1).putLong(2);
    putText(putText(file, "name").putInt(8), "12");
    putText(file, "layers").putInt(4).putInt(12);
    putText(file, "q").putInt(1).putLong(32).putInt(8).putLong(0);
    file.position(file.position() + 31 & -32).putShort(Float.floatToFloat16(0.5f));
    for (int i = -16; i < 16; i++) {
      file.put((byte) i);
    }
    return Files.write(folder.resolve("model.gguf"), file.array());
  }

  @Test
  void blocksAreHeldRawAndDequantizedByACast() throws IOException {
    try (TensorFile file = TensorFile.open(writeGguf(folder));
        RawTensor q = file.get("q");
        RawTensor bytes = q.bitcast(DataType.UINT8);
        RawTensor floats = q.cast(DataType.FLOAT32)) {
      assertEquals(
          new TensorInfo("q", DataType.GGML_Q8_0, Shape.of(32), 34, AllocationType.MAPPED),
          file.info(0));
      assertEquals(Shape.of(34), bytes.shape());
      assertEquals(-16, q.data().get(JAVA_BYTE, 2));
      for (int i = 0; i < 32; i++) {
        assertEquals((i - 16) / 2f, floats.as(TFloat32.class).getFloat(i));
      }
      assertThrows(UnsupportedOperationException.class, () -> floats.cast(DataType.GGML_Q8_0));
    }
  }

  @Test
  void metadataTellsJsonFromStrings() throws IOException {
    try (TensorFile file = TensorFile.open(writeGguf(folder))) {
      assertEquals(Map.of("name", "12", "layers", "12"), file.metadata());
      assertEquals(Optional.of(new MetadataValue("12", false)), file.metadata("name"));
      assertEquals(Optional.of(new MetadataValue("12", true)), file.metadata("layers"));
      assertEquals(Optional.empty(), file.metadata("absent"));
    }
  }

  @Test
  void compressedTensorIsListedEvenWhereItMayNotBeCopied() throws IOException {
    Path path = writeCompressedNpz();
    try (TensorFile file = TensorFile.open(path);
        TensorFile strict = TensorFile.open(path, NO_COPY);
        RawTensor one = file.get("one")) {
      assertValues(one, 1);
      assertEquals(
          new TensorInfo(
              "one", DataType.FLOAT32, Shape.of(1), 4, AllocationType.PERSISTENT_READ_ONLY),
          strict.info(0));
      assertFails(IllegalStateException.class, "one", () -> strict.get("one"));
      assertThrows(IndexOutOfBoundsException.class, () -> file.info(1));
      assertEquals(0, file.indexOf(file.names().get(0)));
      assertEquals(-1, file.indexOf("missing"));
    }
  }

  @Test
  void copyOnWriteLeavesTheFileAlone() throws IOException {
    Path path = Files.write(folder.resolve("one.npy"), npy("<f4", FLOAT_ONE));
    try (TensorFile file = TensorFile.open(path, COPY_ON_WRITE);
        TFloat32 one = file.get("arr_0", TFloat32.class)) {
      assertValues(one.setFloat(2, 0), 2);
      assertEquals(AllocationType.MAPPED, one.allocationType());
    }
    assertArrayEquals(npy("<f4", FLOAT_ONE), Files.readAllBytes(path));
    assertFails(
        IllegalArgumentException.class,
        "both",
        () -> TensorFile.open(path, IN_MEMORY, COPY_ON_WRITE));
  }

  @Test
  void untypedArrayTakesTheGivenType() throws IOException {
    Path path =
        Files.write(folder.resolve("one.npy"), npy("<V2", Arrays.copyOfRange(FLOAT_ONE, 2, 4)));
    try (Storage bytes = Storage.map(path);
        TensorFile file = TensorFile.opener().untypedDataType(DataType.BFLOAT16).open(bytes);
        TBfloat16 one = file.get("arr_0", TBfloat16.class)) {
      assertEquals(1, one.getFloat(0));
      assertThrows(IllegalArgumentException.class, () -> TensorFile.open(bytes, IN_MEMORY));
    }
  }

  @Test
  void goingOverALimitIsAnIoException() throws IOException {
    Path model = TensorFileTest.writeModel(folder);
    try (Storage bytes = Storage.map(model)) {
      for (TensorFileOpener opener :
          List.of(
              TensorFile.opener().maxHeaderBytes(10),
              TensorFile.opener().maxNesting(1),
              TensorFile.opener().maxTensorCount(1))) {
        assertFails(IOException.class, "limit", () -> opener.open(model));
        assertFails(IOException.class, "limit", () -> opener.open(bytes));
      }
    }
    try (TensorFile file = TensorFile.opener().maxInflatedBytes(3).open(writeCompressedNpz())) {
      assertFails(UncheckedIOException.class, "limit", () -> file.get(0));
    }
    assertFails(
        IllegalArgumentException.class, "maxNesting", () -> TensorFile.opener().maxNesting(0));
  }

  @Test
  void pickleIsAnIoExceptionFromAPathAndFromAStorage() throws IOException {
    Path path = Files.write(folder.resolve("none.bin"), new byte[] {(byte) 0x80, 2, 'N', '.'});
    try (Storage bytes = Storage.map(path)) {
      assertFails(IOException.class, "pickle", () -> TensorFile.open(path));
      assertFails(IOException.class, "pickle", () -> TensorFile.open(bytes));
    }
  }
}
