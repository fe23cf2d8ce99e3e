package tensorbuf;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Optional;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import tensorbuf.internal.Raw;

class ValueTypesTest {
  @Test
  void shapeIsAnImmutableValue() {
    long[] dims = {2, 3};
    Shape shape = Shape.of(dims);
    dims[0] = 9;
    shape.asArray()[1] = 9;
    assertEquals(Shape.of(2, 3), shape);
    assertEquals(Shape.of(2, 3).hashCode(), shape.hashCode());
    assertNotEquals(Shape.of(3, 2), shape);
    assertEquals(3, shape.get(-1));
    assertThrows(IndexOutOfBoundsException.class, () -> shape.get(2));
    assertThrows(IllegalArgumentException.class, () -> Shape.of(-2));
  }

  @Test
  void shapeCountsElements() {
    assertEquals(1, Shape.scalar().size());
    assertEquals(0, Shape.of(1L << 40, 1L << 40, 0).size());
    assertEquals(Shape.UNKNOWN_SIZE, Shape.of(2, -1).size());
    assertThrows(ArithmeticException.class, Shape.of(1L << 40, 1L << 40)::size);
  }

  @Test
  void partialShapesAreCompatibleIfSomeShapeFitsBoth() {
    assertTrue(Shape.of(-1, 3).isCompatibleWith(Shape.of(2, -1)));
    assertTrue(Shape.unknown().isCompatibleWith(Shape.scalar()));
    assertTrue(Shape.of(2).isCompatibleWith(Shape.unknown()));
    assertFalse(Shape.of(-1, 3).isCompatibleWith(Shape.of(2, 4)));
    assertFalse(Shape.of(-1).isCompatibleWith(Shape.scalar()));
    assertEquals(-1, Shape.unknown().numDimensions());
    assertEquals(Shape.UNKNOWN_SIZE, Shape.unknown().size());
    assertNotEquals(Shape.scalar(), Shape.unknown());
  }

  @Test
  void dataTypesAreExactlyTheLibrarys() {
    assertEquals(-1, Raw.typeAt(DataType.values().length));
    for (DataType type : DataType.values()) {
      assertTrue(type.name().equalsIgnoreCase(type.numpyName()), type.name());
      assertEquals(Optional.of(type), DataType.forNumpyName(type.numpyName()));
    }
    assertEquals(Optional.empty(), DataType.forNumpyName("float33"));
    assertEquals(4, DataType.INT4.bits());
    assertEquals(1, DataType.INT4.blockLength());
    assertEquals(144 * 8, DataType.GGML_Q4_K.bits());
    assertEquals(256, DataType.GGML_Q4_K.blockLength());
  }

  @Test
  void dataTypesKnowOtherSystemsNumbers() {
    assertEquals(OptionalInt.of(19), DataType.FLOAT16.code(DataType.Numbering.TENSORFLOW));
    assertEquals(OptionalInt.of(10), DataType.FLOAT16.code(DataType.Numbering.TFLITE));
    assertEquals(OptionalInt.of(0), DataType.FLOAT32.code(DataType.Numbering.TFLITE_SCHEMA));
    assertEquals(OptionalInt.of(2 + 256 * 32), DataType.FLOAT32.code(DataType.Numbering.DLPACK));
    assertEquals(OptionalInt.of(24), DataType.UINT2.code(DataType.Numbering.ONNXRUNTIME));
    assertEquals(OptionalInt.empty(), DataType.COMPLEX64.code(DataType.Numbering.GGML));
    assertEquals(Optional.of(DataType.BFLOAT16), DataType.forCode(DataType.Numbering.ONNX, 16));
  }
}
