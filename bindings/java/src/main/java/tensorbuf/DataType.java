package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Collectors;

/**
 * Element types. The 4- and 2-bit types are packed, lowest bits first. The {@code GGML_} types are
 * the quantized blocks of GGUF files: a shape counts their values, {@link Tensor#bitcast} to {@link
 * #UINT8} gives their bytes, and {@link Tensor#cast} dequantizes the common ones. {@link #RESOURCE}
 * and {@link #VARIANT} are only for dataless tensors.
 */
public enum DataType {
  FLOAT32(1),
  FLOAT64(2),
  INT32(3),
  UINT8(4),
  INT16(5),
  INT8(6),
  STRING(7),
  COMPLEX64(8),
  INT64(9),
  BOOL(10),
  BFLOAT16(14),
  UINT16(17),
  COMPLEX128(18),
  FLOAT16(19),
  RESOURCE(20),
  VARIANT(21),
  UINT32(22),
  UINT64(23),
  FLOAT8_E5M2(24),
  FLOAT8_E4M3FN(25),
  FLOAT8_E4M3FNUZ(26),
  FLOAT8_E4M3B11FNUZ(27),
  FLOAT8_E5M2FNUZ(28),
  INT4(29),
  UINT4(30),
  INT2(31),
  UINT2(32),
  FLOAT4_E2M1FN(33),
  FLOAT8_E4M3(256),
  FLOAT8_E3M4(257),
  FLOAT8_E8M0FNU(258),
  GGML_Q4_0(514),
  GGML_Q4_1(515),
  GGML_Q5_0(518),
  GGML_Q5_1(519),
  GGML_Q8_0(520),
  GGML_Q8_1(521),
  GGML_Q2_K(522),
  GGML_Q3_K(523),
  GGML_Q4_K(524),
  GGML_Q5_K(525),
  GGML_Q6_K(526),
  GGML_Q8_K(527),
  GGML_IQ2_XXS(528),
  GGML_IQ2_XS(529),
  GGML_IQ3_XXS(530),
  GGML_IQ1_S(531),
  GGML_IQ4_NL(532),
  GGML_IQ3_S(533),
  GGML_IQ2_S(534),
  GGML_IQ4_XS(535),
  GGML_IQ1_M(541),
  GGML_TQ1_0(546),
  GGML_TQ2_0(547),
  GGML_MXFP4(551),
  GGML_NVFP4(552),
  GGML_Q1_0(553),
  GGML_Q2_0(554);

  /** Systems that number their element types. */
  public enum Numbering {
    /** {@code TF_DataType}. */
    TENSORFLOW(1),
    /** {@code TfLiteType}, of the C API. */
    TFLITE(2),
    /** {@code TensorType}, of .tflite files. */
    TFLITE_SCHEMA(3),
    /** {@code TensorProto.DataType}. */
    ONNX(4),
    /** {@code DLDataType}, as {@code code + 256 * bits}. */
    DLPACK(5),
    /** {@code ggml_type}. */
    GGML(6),
    /** {@code ONNXTensorElementDataType}, which differs from ONNX for a few types. */
    ONNXRUNTIME(7);

    private final int number;

    Numbering(int number) {
      this.number = number;
    }
  }

  private static final MethodHandle BITS = Native.function("TB_TypeBits", JAVA_INT);
  private static final MethodHandle BLOCK_LENGTH = Native.function("TB_TypeBlockLength", JAVA_INT);
  private static final MethodHandle NAME = Native.longFunction("TB_TypeName", JAVA_INT);
  private static final MethodHandle FROM_NAME = Native.function("TB_TypeFromName", ADDRESS);
  private static final MethodHandle TO_FOREIGN =
      Native.function("TB_TypeToForeign", JAVA_INT, JAVA_INT);
  private static final MethodHandle FROM_FOREIGN =
      Native.function("TB_TypeFromForeign", JAVA_INT, JAVA_INT);
  private static final Map<Integer, DataType> BY_NUMBER =
      Arrays.stream(values()).collect(Collectors.toMap(DataType::number, type -> type));

  private final int number;

  DataType(int number) {
    this.number = number;
  }

  /** The type that the C API gives this number, if any. */
  public static Optional<DataType> forNumber(int number) {
    return Optional.ofNullable(BY_NUMBER.get(number));
  }

  /** The type that NumPy or ml_dtypes calls {@code name}, if any. */
  public static Optional<DataType> forNumpyName(String name) {
    try (Arena scratch = Arena.ofConfined()) {
      return lookUp(() -> (int) FROM_NAME.invokeExact(Native.cString(scratch, "name", name)));
    }
  }

  /** The type that another system numbers {@code code}, if any. */
  public static Optional<DataType> forCode(Numbering system, int code) {
    return lookUp(() -> (int) FROM_FOREIGN.invokeExact(code, system.number));
  }

  /** The number in the C API, which is TensorFlow's where TensorFlow has the type. */
  public int number() {
    return number;
  }

  /**
   * The bits in one element, or in one block of a {@code GGML_} type; 0 if there is no fixed
   * number.
   */
  public int bits() {
    return (int) Native.call(() -> (int) BITS.invokeExact(number));
  }

  /** How many elements those bits hold: 1 unless this is a {@code GGML_} type. */
  public int blockLength() {
    return (int) Native.call(() -> (int) BLOCK_LENGTH.invokeExact(number));
  }

  /** The name in NumPy and ml_dtypes, such as "bfloat16", or else one like "ggml_q4_0". */
  public String numpyName() {
    return Native.text(Native.call(() -> (long) NAME.invokeExact(number)));
  }

  /** The number in another system, if that has the type. */
  public OptionalInt code(Numbering system) {
    int code = (int) Native.call(() -> (int) TO_FOREIGN.invokeExact(number, system.number));
    return code < 0 ? OptionalInt.empty() : OptionalInt.of(code);
  }

  /** The type of a tensor from the library, which may be newer than this package. */
  static DataType of(int number) {
    return forNumber(number)
        .orElseThrow(
            () -> new UnsupportedOperationException("type " + number + " needs a newer jar"));
  }

  private static Optional<DataType> lookUp(Native.Call call) {
    return forNumber((int) Native.call(call));
  }
}
