package tensorbuf;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.google.flatbuffers.FlatBufferBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TfliteTest extends LeakChecked {
  private static final int FLOAT32 = 0;
  private static final int STRING = 5;
  private static final int INT8 = 9;
  private static final int RESOURCE = 13;

  /** Four tensors, named "x", "x", "" and "": an input, weights, a string and a resource. */
  static Path writeModel(Path folder) throws IOException {
    FlatBufferBuilder b = new FlatBufferBuilder();
    int name = b.createString("x");
    int scales = vector(b, Float.floatToIntBits(0.5f));
    b.startVector(Long.BYTES, 1, Long.BYTES);
    b.addLong(1);
    int quantization = table(b, Map.of(2, scales, 3, b.endVector()));
    int tensors =
        b.createVectorOfTables(
            new int[] {
              tensor(b, FLOAT32, 0, Map.of(0, vector(b, 1, 2), 3, name, 7, vector(b, -1, 2))),
              tensor(b, INT8, 1, Map.of(0, vector(b, 2), 3, name, 4, quantization)),
              tensor(b, STRING, 2, Map.of(0, vector(b, 1))),
              tensor(b, RESOURCE, 0, Map.of())
            });
    int subgraphs = b.createVectorOfTables(new int[] {table(b, Map.of(0, tensors))});
    byte[] text = bytes(1, 0, 0, 0, 12, 0, 0, 0, 14, 0, 0, 0, 'h', 'i');
    int buffers =
        b.createVectorOfTables(
            new int[] {
              table(b, Map.of()),
              table(b, Map.of(0, b.createByteVector(bytes(3, -3)))),
              table(b, Map.of(0, b.createByteVector(text)))
            });
    start(b, Map.of(2, subgraphs, 4, buffers));
    b.addInt(0, 3, 0);
    b.finish(b.endTable(), "TFL3");
    return Files.write(folder.resolve("model.tflite"), b.sizedByteArray());
  }

  private static int tensor(FlatBufferBuilder b, int type, int buffer, Map<Integer, Integer> rest) {
    start(b, rest);
    b.addByte(1, (byte) type, 0);
    b.addInt(2, buffer, 0);
    return b.endTable();
  }

  private static int table(FlatBufferBuilder b, Map<Integer, Integer> offsets) {
    start(b, offsets);
    return b.endTable();
  }

  private static void start(FlatBufferBuilder b, Map<Integer, Integer> offsets) {
    b.startTable(8);
    offsets.forEach((field, offset) -> b.addOffset(field, offset, 0));
  }

  private static int vector(FlatBufferBuilder b, int... values) {
    b.startVector(Integer.BYTES, values.length, Integer.BYTES);
    for (int i = values.length - 1; i >= 0; i--) {
      b.addInt(values[i]);
    }
    return b.endVector();
  }

  @Test
  void everyTensorIsReachedWhateverItsName(@TempDir Path folder) throws IOException {
    try (TensorFile file = TensorFile.open(writeModel(folder));
        RawTensor input = file.get("x");
        RawTensor allocated = input.toBuilder().allocate();
        TInt8 weights = file.get(1, TInt8.class);
        RawTensor values = weights.cast(DataType.FLOAT32);
        TString text = file.get(2, TString.class);
        RawTensor resource = file.get(3)) {
      assertEquals(List.of("x", "x", "", ""), file.names());
      assertEquals(AllocationType.NONE, file.info(0).allocationType());
      assertEquals(Shape.of(-1, 2), allocated.signature());
      assertValues(allocated, 0, 0);
      assertEquals(AllocationType.MAPPED, weights.allocationType());
      assertEquals(Optional.of(Quantization.perTensor(0.5f, 1)), weights.quantization());
      assertValues(values, 1, -2);
      assertEquals("hi", text.getString(0));
      assertEquals(DataType.RESOURCE, resource.dataType());
    }
  }
}
