package tensorbuf;

import java.util.Map;
import java.util.function.Function;

/** Which element type each typed tensor class stands for. */
final class TensorTypes {
  private record Mapping(DataType dataType, Function<RawTensor, ? extends TType> constructor) {}

  private static final Map<Class<?>, Mapping> MAPPINGS =
      Map.ofEntries(
          entry(TBool.class, DataType.BOOL, TBool::new),
          entry(TInt8.class, DataType.INT8, TInt8::new),
          entry(TUint8.class, DataType.UINT8, TUint8::new),
          entry(TInt16.class, DataType.INT16, TInt16::new),
          entry(TUint16.class, DataType.UINT16, TUint16::new),
          entry(TInt32.class, DataType.INT32, TInt32::new),
          entry(TInt64.class, DataType.INT64, TInt64::new),
          entry(TFloat16.class, DataType.FLOAT16, TFloat16::new),
          entry(TBfloat16.class, DataType.BFLOAT16, TBfloat16::new),
          entry(TFloat32.class, DataType.FLOAT32, TFloat32::new),
          entry(TFloat64.class, DataType.FLOAT64, TFloat64::new),
          entry(TString.class, DataType.STRING, TString::new));

  private TensorTypes() {}

  static DataType dataType(Class<? extends TType> type) {
    Mapping mapping = MAPPINGS.get(type);
    if (mapping == null) {
      throw new IllegalArgumentException(type + " names no element type, as TFloat32 does");
    }
    return mapping.dataType;
  }

  /** {@code type} may be a family, such as {@link TFloating}. */
  static <T extends TType> T map(RawTensor raw, Class<T> type) {
    for (Map.Entry<Class<?>, Mapping> entry : MAPPINGS.entrySet()) {
      Mapping mapping = entry.getValue();
      if (mapping.dataType.number() == raw.spec.dtype() && type.isAssignableFrom(entry.getKey())) {
        return type.cast(mapping.constructor.apply(raw));
      }
    }
    throw new IllegalArgumentException(
        raw + " is not a " + type.getSimpleName() + "; convert it with cast()");
  }

  private static <T extends TType> Map.Entry<Class<?>, Mapping> entry(
      Class<T> type, DataType dataType, Function<RawTensor, T> constructor) {
    return Map.entry(type, new Mapping(dataType, constructor));
  }
}
