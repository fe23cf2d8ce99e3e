package tensorbuf;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Signatures, names, variables, quantization, sparsity and dataless tensors. */
class DescriptionTest extends LeakChecked {
  private static final Quantization BY_ROW =
      Quantization.perChannel(0, new float[] {0.5f, 2}, new long[] {0, 1});

  /** Blocks of 2 by 2, of which three are stored. */
  private static final Sparsity BLOCKS =
      new Sparsity(
          new int[] {0, 1, 2, 3},
          new int[] {0, 1},
          List.of(
              Sparsity.Level.dense(2),
              Sparsity.Level.csr(new int[] {0, 1, 3}, new int[] {1, 0, 1}),
              Sparsity.Level.dense(2),
              Sparsity.Level.dense(2)));

  private static RawTensor int8(Quantization quantization, long... dims) {
    return Tensor.builder(DataType.INT8, Shape.of(dims)).quantization(quantization).allocate();
  }

  @Test
  void resizingKeepsOldViewsAndFixedDimensions() {
    RawTensor tensor =
        Tensor.builder(DataType.FLOAT32, Shape.of(1, 3)).signature(Shape.of(-1, 3)).allocate();
    tensor.write(MemorySegment.ofArray(new float[] {1, 2, 3}));
    try (RawTensor view = tensor.index(0, 0);
        TFloat32 large = tensor.resize(Shape.of(4096, 3)).as(TFloat32.class)) {
      tensor.close();
      assertEquals(Shape.of(-1, 3), tensor.signature());
      assertEquals(Shape.of(-1, 3), large.signature());
      assertEquals(3, large.getFloat(0, 2));
      assertEquals(0, large.getFloat(4095, 2));
      assertThrows(IllegalStateException.class, () -> large.resize(Shape.of(1, 4)));
      assertValues(view, 1, 2, 3);
    }
  }

  @Test
  void zerosOfAQuantizedTensorDequantizeToZero() {
    TensorBuilder builder = Tensor.builder(DataType.INT8, Shape.of(2, 2)).quantization(BY_ROW);
    try (Allocator pool = Allocator.pool(0);
        RawTensor dataless = builder.dataless();
        RawTensor plain = builder.allocate();
        RawTensor pooled = builder.allocate(pool);
        RawTensor shared = builder.allocateShared();
        RawTensor alike = dataless.toBuilder().allocate()) {
      for (RawTensor zeros : List.of(plain, pooled, shared, alike)) {
        assertBytes(zeros, 0, 0, 1, 1);
        try (RawTensor values = zeros.cast(DataType.FLOAT32)) {
          assertValues(values, 0, 0, 0, 0);
        }
      }
    }
  }

  @Test
  void signatureMayFixAllOrNothing() {
    TensorBuilder builder = Tensor.builder(DataType.FLOAT32, Shape.of(2));
    try (RawTensor fixed = builder.allocate();
        RawTensor free = builder.signature(Shape.unknown()).allocate();
        RawTensor matrix = free.resize(Shape.of(1, 3))) {
      assertEquals(Shape.of(2), fixed.signature());
      assertEquals(Shape.unknown(), matrix.signature());
      assertThrows(IllegalStateException.class, () -> fixed.resize(Shape.of(3)));
      List<Executable> misuses =
          List.of(
              () -> free.resize(Shape.unknown()),
              () -> free.reshape(Shape.unknown()),
              () -> Tensor.of(TBool.class, Shape.unknown()),
              () -> builder.signature(Shape.scalar()),
              () -> builder.signature(Shape.of(3)).allocate());
      misuses.forEach(misuse -> assertThrows(IllegalArgumentException.class, misuse));
    }
  }

  @Test
  void unnamedTensorsGetUniqueNames() {
    try (TFloat32 first = range(1);
        TFloat32 second = range(1);
        RawTensor same = first.retain();
        RawTensor named = first.rename("w")) {
      assertEquals(first.uniqueName(), same.uniqueName());
      assertNotEquals(first.uniqueName(), second.uniqueName());
      assertEquals("w", named.uniqueName());
    }
  }

  @Test
  void variableResetsToItsZeroPoints() {
    try (RawTensor plain = int8(BY_ROW, 2, 2);
        RawTensor state = plain.toBuilder().variable().allocate()) {
      state.data().fill((byte) 9);
      state.resetVariable();
      assertBytes(state, 0, 0, 1, 1);
      assertTrue(state.isVariable());
      assertFalse(plain.isVariable());
      assertThrows(IllegalStateException.class, plain::resetVariable);
    }
  }

  @Test
  void quantizingRoundsTiesEitherWay() {
    try (TFloat32 values = floats(Shape.of(6), 1, 3, 5, -1, -5, 1e12f);
        TFloat32 one = floats(Shape.of(1), 1);
        RawTensor centred = int8(Quantization.perTensor(2, 0), 6);
        RawTensor shifted = int8(Quantization.perTensor(2, 1), 1)) {
      centred.copyFrom(values);
      shifted.copyFrom(one);
      assertBytes(centred, 0, 2, 2, 0, -2, 127);
      assertBytes(shifted, 1);
      centred.copyFrom(values, CastOption.TIES_AWAY);
      shifted.copyFrom(one, CastOption.TIES_AWAY);
      assertBytes(centred, 1, 2, 3, -1, -3, 127);
      assertBytes(shifted, 2);
    }
  }

  @Test
  void viewsCarryTheQuantization() {
    try (TInt8 integers =
            Tensor.of(TInt8.class, Shape.of(2, 2), ByteBuffer.wrap(bytes(1, 2, 3, 4)));
        RawTensor tensor = integers.withQuantization(BY_ROW);
        RawTensor transposed = tensor.transpose();
        RawTensor row = tensor.slice(0, 1, 1);
        RawTensor raw = tensor.rawView();
        RawTensor values = transposed.cast(DataType.FLOAT32)) {
      assertValues(values, 0.5f, 4, 1, 6);
      assertEquals(Optional.of(BY_ROW), tensor.quantization());
      assertEquals(1, transposed.quantization().orElseThrow().axis());
      assertEquals(Optional.of(Quantization.perTensor(2, 1)), row.quantization());
      assertEquals(Optional.empty(), raw.quantization());
      assertEquals(4, tensor.as(TInt8.class).getByte(1, 1));
      assertThrows(IllegalStateException.class, () -> DLPack.export(tensor));
    }
  }

  @Test
  void lastBlockMayBeShort() {
    Quantization blocks = Quantization.blockwise(0, 2, new float[] {1, 10}, new long[] {0, 1});
    try (RawTensor tensor = int8(blocks, 3);
        TFloat32 values = floats(Shape.of(3), 4, 5, 60)) {
      tensor.copyFrom(values);
      assertBytes(tensor, 4, 5, 7);
      assertEquals(Optional.of(blocks), tensor.quantization());
    }
  }

  @Test
  void inconsistentParametersAreNamed() {
    Class<IllegalArgumentException> refusal = IllegalArgumentException.class;
    assertFails(refusal, "scale", () -> int8(Quantization.perTensor(Float.NaN, 0), 1));
    assertFails(refusal, "count", () -> int8(BY_ROW, 3));
    assertFails(refusal, "zeroPoints", () -> Quantization.perChannel(0, new float[2], new long[1]));
    assertFails(refusal, "traversalOrder", () -> new Sparsity(new int[1], new int[0], List.of()));
    TensorBuilder matrix = Tensor.builder(DataType.FLOAT32, Shape.of(1, 2));
    assertFails(
        refusal,
        "indices",
        matrix.sparsity(Sparsity.csr(new int[] {0, 1}, new int[] {2}))::allocate);
  }

  @Test
  void sparseTensorsCopyToDenseOnes() {
    try (TFloat32 stored = range(12);
        Storage storage = stored.storage();
        RawTensor blocks =
            Tensor.builder(DataType.FLOAT32, Shape.of(4, 4)).sparsity(BLOCKS).over(storage, 0);
        RawTensor rows =
            Tensor.builder(DataType.FLOAT32, Shape.of(2, 3))
                .sparsity(Sparsity.csr(new int[] {0, 1, 3}, new int[] {2, 0, 1}))
                .over(storage, 4);
        RawTensor dense = blocks.copy();
        RawTensor values = rows.rawView()) {
      assertValues(dense, 0, 0, 0, 1, 0, 0, 2, 3, 4, 5, 8, 9, 6, 7, 10, 11);
      assertValues(rows, 0, 0, 1, 2, 3, 0);
      assertValues(values, 1, 2, 3);
      assertEquals(Optional.of(BLOCKS), blocks.sparsity());
      assertEquals(Optional.empty(), dense.sparsity());
      assertFails(
          IllegalStateException.class, "sparse", () -> rows.as(TFloat32.class).getFloat(0, 0));
      assertThrows(IllegalStateException.class, rows::data);
    }
  }

  @Test
  void datalessTensorIsAllocatedWithItsDescription() {
    try (RawTensor dataless =
            Tensor.builder(DataType.INT8, Shape.of(2, 2))
                .name("x")
                .signature(Shape.of(2, -1))
                .quantization(BY_ROW)
                .dataless();
        RawTensor tensor = dataless.toBuilder().allocate();
        RawTensor constant = tensor.copyReadOnly()) {
      assertEquals(AllocationType.NONE, dataless.allocationType());
      assertFails(
          IllegalStateException.class, "dataless", () -> dataless.as(TInt8.class).getByte(0, 0));
      assertThrows(IllegalStateException.class, dataless::data);
      assertThrows(IllegalStateException.class, dataless::storage);
      assertEquals(AllocationType.DYNAMIC, tensor.allocationType());
      assertEquals(AllocationType.PERSISTENT_READ_ONLY, constant.allocationType());
      assertEquals("x", constant.name());
      assertEquals(Shape.of(2, -1), constant.signature());
      assertEquals(Optional.of(BY_ROW), constant.quantization());
    }
  }
}
