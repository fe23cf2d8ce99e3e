package tensorbuf;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Protobuf's own parser reads the messages, by TensorFlow's field numbers. */
class ProtosTest extends LeakChecked {
  private static long number(UnknownFieldSet message, int field) {
    return message.getField(field).getVarintList().getFirst();
  }

  private static ByteString bytesOf(UnknownFieldSet message, int field) {
    return message.getField(field).getLengthDelimitedList().getFirst();
  }

  @Test
  void descriptionsTellTypeShapeAndAllocation() throws IOException {
    try (TFloat32 tensor = range(3);
        Storage storage = tensor.storage()) {
      UnknownFieldSet description = UnknownFieldSet.parseFrom(Protos.tensorDescription(tensor));
      assertEquals(1, number(description, 1));
      assertArrayEquals(bytes(0x12, 2, 8, 3), bytesOf(description, 2).toByteArray());
      for (UnknownFieldSet allocation :
          List.of(
              UnknownFieldSet.parseFrom(bytesOf(description, 4)),
              UnknownFieldSet.parseFrom(Protos.allocationDescription(storage)))) {
        assertEquals(12, number(allocation, 1));
        assertEquals("default", bytesOf(allocation, 3).toStringUtf8());
      }
    }
  }

  @Test
  void tensorProtoHasTheValuesInRowMajorOrder() throws IOException {
    try (TInt8 tensor = Tensor.of(TInt8.class, Shape.of(2, 2), ByteBuffer.wrap(bytes(1, 2, 3, 4)));
        RawTensor transposed = tensor.transpose();
        TString strings = TString.vectorOf("a\0b")) {
      UnknownFieldSet proto = UnknownFieldSet.parseFrom(Protos.toTensorProto(transposed));
      assertEquals(6, number(proto, 1));
      assertArrayEquals(bytes(1, 3, 2, 4), bytesOf(proto, 4).toByteArray());
      try (RawTensor back = Protos.fromTensorProto(Protos.toTensorProto(strings))) {
        assertEquals("a\0b", back.as(TString.class).getString(0));
      }
    }
  }

  @Test
  void lastValueRepeatsUpToALimit() {
    // dtype int8, shape [5], int_val [1, 2].
    byte[] proto = bytes(8, 6, 0x12, 4, 0x12, 2, 8, 5, 0x3a, 2, 1, 2);
    try (RawTensor tensor = Protos.fromTensorProto(proto)) {
      assertBytes(tensor, 1, 2, 2, 2, 2);
    }
    assertThrows(UncheckedIOException.class, () -> Protos.fromTensorProto(proto, 2));
    assertThrows(
        UncheckedIOException.class, () -> Protos.fromTensorProto(Arrays.copyOf(proto, 11)));
  }
}
