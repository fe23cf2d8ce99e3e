package tensorbuf;

import java.lang.foreign.Arena;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Collectors;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Native;
import tensorbuf.internal.Raw;

/**
 * Element types. The 4- and 2-bit types are packed, lowest bits first. The {@code GGML_} types are
 * the quantized blocks of GGUF files: a shape counts their values, {@link Tensor#bitcast} to {@link
 * #UINT8} gives their bytes, and {@link Tensor#cast} dequantizes the common ones. {@link #RESOURCE}
 * and {@link #VARIANT} are only for dataless tensors.
 */
public enum DataType {
  FLOAT32(Abi.FLOAT32),
  FLOAT64(Abi.FLOAT64),
  INT32(Abi.INT32),
  UINT8(Abi.UINT8),
  INT16(Abi.INT16),
  INT8(Abi.INT8),
  STRING(Abi.STRING),
  COMPLEX64(Abi.COMPLEX64),
  INT64(Abi.INT64),
  BOOL(Abi.BOOL),
  BFLOAT16(Abi.BFLOAT16),
  UINT16(Abi.UINT16),
  COMPLEX128(Abi.COMPLEX128),
  FLOAT16(Abi.FLOAT16),
  RESOURCE(Abi.RESOURCE),
  VARIANT(Abi.VARIANT),
  UINT32(Abi.UINT32),
  UINT64(Abi.UINT64),
  FLOAT8_E5M2(Abi.FLOAT8_E5M2),
  FLOAT8_E4M3FN(Abi.FLOAT8_E4M3FN),
  FLOAT8_E4M3FNUZ(Abi.FLOAT8_E4M3FNUZ),
  FLOAT8_E4M3B11FNUZ(Abi.FLOAT8_E4M3B11FNUZ),
  FLOAT8_E5M2FNUZ(Abi.FLOAT8_E5M2FNUZ),
  INT4(Abi.INT4),
  UINT4(Abi.UINT4),
  INT2(Abi.INT2),
  UINT2(Abi.UINT2),
  FLOAT4_E2M1FN(Abi.FLOAT4_E2M1FN),
  FLOAT8_E4M3(Abi.FLOAT8_E4M3),
  FLOAT8_E3M4(Abi.FLOAT8_E3M4),
  FLOAT8_E8M0FNU(Abi.FLOAT8_E8M0FNU),
  GGML_Q4_0(Abi.GGML_Q4_0),
  GGML_Q4_1(Abi.GGML_Q4_1),
  GGML_Q5_0(Abi.GGML_Q5_0),
  GGML_Q5_1(Abi.GGML_Q5_1),
  GGML_Q8_0(Abi.GGML_Q8_0),
  GGML_Q8_1(Abi.GGML_Q8_1),
  GGML_Q2_K(Abi.GGML_Q2_K),
  GGML_Q3_K(Abi.GGML_Q3_K),
  GGML_Q4_K(Abi.GGML_Q4_K),
  GGML_Q5_K(Abi.GGML_Q5_K),
  GGML_Q6_K(Abi.GGML_Q6_K),
  GGML_Q8_K(Abi.GGML_Q8_K),
  GGML_IQ2_XXS(Abi.GGML_IQ2_XXS),
  GGML_IQ2_XS(Abi.GGML_IQ2_XS),
  GGML_IQ3_XXS(Abi.GGML_IQ3_XXS),
  GGML_IQ1_S(Abi.GGML_IQ1_S),
  GGML_IQ4_NL(Abi.GGML_IQ4_NL),
  GGML_IQ3_S(Abi.GGML_IQ3_S),
  GGML_IQ2_S(Abi.GGML_IQ2_S),
  GGML_IQ4_XS(Abi.GGML_IQ4_XS),
  GGML_IQ1_M(Abi.GGML_IQ1_M),
  GGML_TQ1_0(Abi.GGML_TQ1_0),
  GGML_TQ2_0(Abi.GGML_TQ2_0),
  GGML_MXFP4(Abi.GGML_MXFP4),
  GGML_NVFP4(Abi.GGML_NVFP4),
  GGML_Q1_0(Abi.GGML_Q1_0),
  GGML_Q2_0(Abi.GGML_Q2_0);

  /** Systems that number their element types. */
  public enum Numbering {
    /** {@code TF_DataType}. */
    TENSORFLOW(Abi.SYSTEM_TENSORFLOW),
    /** {@code TfLiteType}, of the C API. */
    TFLITE(Abi.SYSTEM_TFLITE),
    /** {@code TensorType}, of .tflite files. */
    TFLITE_SCHEMA(Abi.SYSTEM_TFLITE_SCHEMA),
    /** {@code TensorProto.DataType}. */
    ONNX(Abi.SYSTEM_ONNX),
    /** {@code DLDataType}, as {@code code + 256 * bits}. */
    DLPACK(Abi.SYSTEM_DLPACK),
    /** {@code ggml_type}. */
    GGML(Abi.SYSTEM_GGML),
    /** {@code ONNXTensorElementDataType}, which differs from ONNX for a few types. */
    ONNXRUNTIME(Abi.SYSTEM_ONNXRUNTIME);

    private final int number;

    Numbering(int number) {
      this.number = number;
    }
  }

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
      return lookUp(() -> Raw.typeFromName(Native.cString(scratch, "name", name)));
    }
  }

  /** The type that another system numbers {@code code}, if any. */
  public static Optional<DataType> forCode(Numbering system, int code) {
    return lookUp(() -> Raw.typeFromForeign(code, system.number));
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
    return Raw.typeBits(number);
  }

  /** How many elements those bits hold: 1 unless this is a {@code GGML_} type. */
  public int blockLength() {
    return Raw.typeBlockLength(number);
  }

  /** The name in NumPy and ml_dtypes, such as "bfloat16", or else one like "ggml_q4_0". */
  public String numpyName() {
    return Native.text(Raw.typeName(number));
  }

  /** The number in another system, if that has the type. */
  public OptionalInt code(Numbering system) {
    int code = Raw.typeToForeign(number, system.number);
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
