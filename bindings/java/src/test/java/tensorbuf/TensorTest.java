package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

class TensorTest extends LeakChecked {
  @Test
  void describesItself() {
    try (TFloat32 tensor = Tensor.of(TFloat32.class, Shape.of(2, 3))) {
      RawTensor raw = tensor.asRawTensor();
      assertSame(raw, raw.asRawTensor());
      for (Tensor form : List.of(tensor, raw)) {
        assertEquals(DataType.FLOAT32, form.dataType());
        assertEquals(Shape.of(2, 3), form.shape());
        assertEquals(2, form.rank());
        assertEquals(6, form.size());
        assertEquals(24, form.numBytes());
        assertEquals(24, form.data().byteSize());
        assertArrayEquals(new long[] {3, 1}, form.strides());
        assertEquals(Device.CPU, form.device());
        assertEquals(AllocationType.DYNAMIC, form.allocationType());
        assertEquals("FLOAT32 tensor with shape [2, 3]", form.toString());
      }
      tensor.setFloat(7, 1, 0);
      assertEquals(7, raw.data().getAtIndex(JAVA_FLOAT, 3));
    }
  }

  @Test
  void scalarsAndEmptyTensorsWork() {
    try (TInt32 scalar = Tensor.of(TInt32.class, Shape.scalar(), t -> t.setInt(4));
        TInt32 empty = Tensor.of(TInt32.class, Shape.of(0, 3), 0);
        RawTensor flat = scalar.reshape(Shape.of(1));
        RawTensor back = flat.reshape(Shape.scalar())) {
      assertEquals(4, back.as(TInt32.class).getInt());
      assertEquals(0, empty.data().byteSize());
      assertThrows(IndexOutOfBoundsException.class, () -> empty.getInt(0, 0));
    }
  }

  @Test
  void newMemoryIsZeroed() {
    for (long size : new long[] {-1, 256, -1, 256}) {
      try (TInt64 tensor = Tensor.of(TInt64.class, Shape.of(32), size)) {
        assertArrayEquals(new long[32], tensor.data().toArray(JAVA_LONG));
        tensor.data().fill((byte) -1);
      }
    }
  }

  @Test
  void sizeIsInBytesAndMustBeEnough() {
    try (TFloat32 tensor = Tensor.of(TFloat32.class, Shape.of(2), 100, t -> t.setFloat(1, 1));
        Storage storage = tensor.storage()) {
      assertEquals(100, storage.size());
      assertValues(tensor, 0, 1);
    }
    assertFails(
        IllegalArgumentException.class, "size 7", () -> Tensor.of(TFloat32.class, Shape.of(2), 7));
  }

  @Test
  void throwingInitializerLeaksNothing() {
    AtomicReference<Tensor> seen = new AtomicReference<>();
    assertThrows(
        AssertionError.class,
        () ->
            Tensor.of(
                TBool.class,
                Shape.of(2),
                t -> {
                  seen.set(t);
                  throw new AssertionError();
                }));
    assertTrue(seen.get().isClosed());
  }

  @Test
  void rawDataIsCopied() {
    ByteBuffer bytes = ByteBuffer.wrap(new byte[] {9, 1, 2, 3}).position(1);
    try (TUint8 tensor = Tensor.of(TUint8.class, Shape.of(3), bytes.asReadOnlyBuffer())) {
      bytes.put(1, (byte) 0);
      assertArrayEquals(new byte[] {1, 2, 3}, tensor.data().toArray(JAVA_BYTE));
    }
    assertFails(
        IllegalArgumentException.class,
        "too small",
        () -> Tensor.of(TInt32.class, Shape.of(1), bytes));
  }

  @Test
  void arrayOfAnotherTypeIsRefused() {
    try (TInt64 ids =
        Tensor.of(TInt64.class, Shape.of(2), MemorySegment.ofArray(new long[] {5, 6}))) {
      MemorySegment ints = MemorySegment.ofArray(new int[2]);
      assertFails(
          IllegalArgumentException.class, "int[] does not hold INT64", () -> ids.read(ints));
      MemorySegment doubles = MemorySegment.ofArray(new double[] {1, 2});
      assertFails(IllegalArgumentException.class, "double[]", () -> ids.write(doubles));
      assertFails(
          IllegalArgumentException.class,
          "double[]",
          () -> Tensor.of(TFloat32.class, Shape.of(2), doubles));
      assertBytes(ids, 5, 0, 0, 0, 0, 0, 0, 0, 6, 0, 0, 0, 0, 0, 0, 0);
    }
  }

  @Test
  void bigEndianBufferIsRefused() {
    ByteBuffer bytes = ByteBuffer.allocate(4).putFloat(0, 1.5f);
    assertFails(
        IllegalArgumentException.class,
        "BIG_ENDIAN",
        () -> Tensor.of(TFloat32.class, Shape.scalar(), bytes));
    bytes.order(ByteOrder.nativeOrder()).putFloat(0, 1.5f);
    try (TFloat32 tensor = Tensor.of(TFloat32.class, Shape.scalar(), bytes)) {
      assertEquals(1.5f, tensor.getFloat());
    }
  }

  @Test
  void impossibleTensorsAreRefused() {
    assertThrows(IllegalArgumentException.class, () -> Tensor.of(TBool.class, Shape.of(-1)));
    assertThrows(
        IllegalArgumentException.class, () -> Tensor.of(TBool.class, Shape.of(new long[65])));
    assertFails(IllegalArgumentException.class, "TType", () -> Tensor.of(TType.class, Shape.of(1)));
    assertThrows(OutOfMemoryError.class, () -> Tensor.of(TBool.class, Shape.of(1L << 60)));
  }

  @Test
  void worksOverTwoGibibytes() {
    long columns = (1L << 30) + 1;
    try (TUint8 tensor = Tensor.of(TUint8.class, Shape.of(2, columns))) {
      tensor.setByte((byte) 7, 1, columns - 1);
      assertEquals(2 * columns, tensor.numBytes());
      assertEquals(7, tensor.data().get(JAVA_BYTE, 2 * columns - 1));
    }
  }

  /** Each type must write what the library reads as the same number, and read it back. */
  @Test
  void typedAccessAgreesWithTheLibrary() {
    Shape shape = Shape.of(2);
    assertSecond(
        1, Tensor.of(TBool.class, shape, t -> assertTrue(t.setBoolean(true, 1).getBoolean(1))));
    assertSecond(
        -3,
        Tensor.of(TInt8.class, shape, t -> assertEquals(-3, t.setByte((byte) -3, 1).getByte(1))));
    assertSecond(
        253,
        Tensor.of(TUint8.class, shape, t -> assertEquals(-3, t.setByte((byte) -3, 1).getByte(1))));
    assertSecond(
        -3,
        Tensor.of(
            TInt16.class, shape, t -> assertEquals(-3, t.setShort((short) -3, 1).getShort(1))));
    assertSecond(
        65533,
        Tensor.of(
            TUint16.class, shape, t -> assertEquals(-3, t.setShort((short) -3, 1).getShort(1))));
    assertSecond(
        -3, Tensor.of(TInt32.class, shape, t -> assertEquals(-3, t.setInt(-3, 1).getInt(1))));
    assertSecond(
        -3, Tensor.of(TInt64.class, shape, t -> assertEquals(-3, t.setLong(-3, 1).getLong(1))));
    assertSecond(
        -3, Tensor.of(TFloat16.class, shape, t -> assertEquals(-3, t.setFloat(-3, 1).getFloat(1))));
    assertSecond(
        -3,
        Tensor.of(TBfloat16.class, shape, t -> assertEquals(-3, t.setFloat(-3, 1).getFloat(1))));
    assertSecond(
        -3, Tensor.of(TFloat32.class, shape, t -> assertEquals(-3, t.setFloat(-3, 1).getFloat(1))));
    assertSecond(
        -3,
        Tensor.of(TFloat64.class, shape, t -> assertEquals(-3, t.setDouble(-3, 1).getDouble(1))));
  }

  private static void assertSecond(float expected, Tensor tensor) {
    try (tensor;
        RawTensor floats = tensor.cast(DataType.FLOAT32)) {
      assertValues(floats, 0, expected);
    }
  }

  @Test
  void bfloat16RoundsToEvenAndKeepsNaN() {
    Map<Integer, Integer> cases =
        Map.of(
            0x3f808000,
            0x3f800000,
            0x3f818000,
            0x3f820000,
            0x7f7fffff,
            0x7f800000,
            0x7f800100,
            0x7fc00000,
            0x7fffffff,
            0x7fc00000);
    try (TBfloat16 tensor = Tensor.of(TBfloat16.class, Shape.scalar())) {
      cases.forEach(
          (from, to) ->
              assertEquals(
                  Float.intBitsToFloat(to),
                  tensor.setFloat(Float.intBitsToFloat(from)).getFloat()));
    }
  }

  @Test
  void typedAccessIsChecked() {
    try (TFloat32 tensor = range(2, 3);
        RawTensor readOnly = tensor.retainReadOnly()) {
      assertFails(IndexOutOfBoundsException.class, "3 of axis 1", () -> tensor.getFloat(0, 3));
      assertFails(IndexOutOfBoundsException.class, "-1 of axis 0", () -> tensor.setFloat(0, -1, 0));
      assertFails(IllegalArgumentException.class, "2 coordinates", () -> tensor.getFloat(0));
      assertFails(IllegalArgumentException.class, "TInt32", () -> tensor.as(TInt32.class));
      assertFails(IllegalArgumentException.class, "read-only", () -> tensor.read(readOnly.data()));
    }
  }

  @Test
  void viewsShareTheBytes() throws TimeoutException {
    try (TFloat32 tensor = range(2, 3);
        RawTensor transposed = tensor.transpose();
        RawTensor reversed = tensor.slice(1, 2, 2, -2);
        RawTensor row = tensor.index(0, 1);
        RawTensor repeated = row.broadcast(Shape.of(2, 3));
        RawTensor named = tensor.rename("é")) {
      assertEquals(12, row.byteOffset());
      assertEquals("é", named.name());
      reversed.as(TFloat32.class).setFloat(9, 1, 1);
      assertValues(row, 9, 4, 5);
      assertTrue(repeated.isReadOnly() && repeated.sharesRoot(tensor));
      assertFalse(transposed.isContiguous() || tensor.isOnlyReference());
      assertThrows(IllegalStateException.class, transposed::data);
      assertThrows(IndexOutOfBoundsException.class, () -> tensor.slice(0, 1, 2));
      assertFails(IllegalArgumentException.class, "NUL", () -> tensor.rename("a\0b"));
      transposed.waitForReadReady(Duration.ZERO);
      assertThrows(IllegalStateException.class, () -> repeated.waitForWriteReady(Duration.ZERO));
    }
  }

  @Test
  void copiesAndConverts() {
    try (TFloat32 tensor =
            Tensor.of(
                TFloat32.class,
                Shape.of(4),
                MemorySegment.ofArray(new float[] {460, 464, 470, -600}));
        RawTensor copy = tensor.copy();
        RawTensor plain = tensor.cast(DataType.FLOAT8_E4M3FN);
        RawTensor saturated = tensor.cast(DataType.FLOAT8_E4M3FN, CastOption.SATURATE)) {
      assertArrayEquals(
          new byte[] {0x7e, 0x7e, 0x7f, (byte) 0xff}, plain.data().toArray(JAVA_BYTE));
      tensor.copyFrom(saturated);
      assertValues(tensor, 448, 448, 448, -448);
      assertTrue(copy.isOnlyReference());
      MemorySegment first = Arena.ofAuto().allocate(JAVA_FLOAT);
      copy.read(first);
      tensor.write(first);
      assertValues(tensor, 460, 448, 448, -448);
      assertThrows(
          IndexOutOfBoundsException.class, () -> tensor.write(MemorySegment.ofArray(new int[5])));
    }
  }

  @Test
  void builderTakesEveryField() {
    try (RawTensor packed =
            Tensor.builder(DataType.INT4, Shape.of(6)).name("q").alignment(4096).allocate();
        TFloat32 source = range(6);
        Storage storage = source.storage();
        RawTensor strided =
            Tensor.builder(DataType.FLOAT32, Shape.of(3)).strides(-2).over(storage, 20)) {
      assertEquals(3, packed.numBytes());
      assertEquals("q", packed.name());
      assertEquals(0, packed.data().address() % 4096);
      assertValues(strided, 5, 3, 1);
      TensorBuilder builder = Tensor.builder(DataType.FLOAT32, Shape.of(6));
      assertThrows(IndexOutOfBoundsException.class, () -> builder.over(storage, 4));
      assertThrows(IllegalArgumentException.class, () -> builder.strides(1, 1));
    }
  }

  @Test
  void arraysLeaveTheNeighbourOfAPackedViewAlone() {
    try (RawTensor whole = Tensor.builder(DataType.UINT4, Shape.of(4)).allocate();
        RawTensor three = whole.slice(0, 0, 3)) {
      whole.write(MemorySegment.ofArray(bytes(0x21, 0x43)));
      three.write(MemorySegment.ofArray(bytes(0x65, 0x07)));
      byte[] read = new byte[2];
      whole.read(MemorySegment.ofArray(read));
      assertArrayEquals(bytes(0x65, 0x47), read);
      three.read(MemorySegment.ofArray(read));
      assertArrayEquals(bytes(0x65, 0x07), read);
    }
  }

  @Test
  void familyTakesEachOfItsTypes() {
    try (TFloat32 floats = range(3);
        RawTensor halves = floats.cast(DataType.FLOAT16);
        RawTensor ints = floats.cast(DataType.INT32)) {
      assertEquals(2, halves.as(TFloating.class).getFloat(2));
      assertEquals(TInt32.class, ints.as(TType.class).getClass());
      assertThrows(IllegalArgumentException.class, () -> ints.as(TFloating.class));
    }
  }
}
