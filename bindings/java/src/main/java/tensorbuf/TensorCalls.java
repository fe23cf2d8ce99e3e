package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.invoke.MethodHandle;

/** The C functions behind {@link Tensor}. */
final class TensorCalls {
  static final MethodHandle NAME = Native.longFunction("TB_TensorName", JAVA_LONG);
  static final MethodHandle STORAGE = Native.critical("TB_TensorStorage", JAVA_LONG, ADDRESS);
  static final MethodHandle UNIQUE_NAME =
      Native.longFunction("TB_TensorUniqueName", JAVA_LONG, ADDRESS, JAVA_LONG);

  static final MethodHandle RESHAPE =
      Native.critical("TB_Reshape", JAVA_LONG, ADDRESS, JAVA_INT, ADDRESS);
  static final MethodHandle TRANSPOSE =
      Native.critical("TB_Transpose", JAVA_LONG, ADDRESS, JAVA_INT, ADDRESS);
  static final MethodHandle SLICE =
      Native.critical("TB_Slice", JAVA_LONG, JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG, ADDRESS);
  static final MethodHandle INDEX =
      Native.critical("TB_Index", JAVA_LONG, JAVA_INT, JAVA_LONG, ADDRESS);
  static final MethodHandle BROADCAST =
      Native.critical("TB_Broadcast", JAVA_LONG, ADDRESS, JAVA_INT, ADDRESS);
  static final MethodHandle BITCAST = Native.critical("TB_Bitcast", JAVA_LONG, JAVA_INT, ADDRESS);
  static final MethodHandle RENAME = Native.critical("TB_Rename", JAVA_LONG, ADDRESS, ADDRESS);
  static final MethodHandle RAW_VIEW = Native.critical("TB_RawView", JAVA_LONG, ADDRESS);
  static final MethodHandle WITH_QUANTIZATION =
      Native.function("TB_WithQuantization", JAVA_LONG, ADDRESS, ADDRESS);

  static final MethodHandle CLONE =
      Native.function("TB_CloneTensor", JAVA_LONG, JAVA_INT, JAVA_INT, ADDRESS);
  static final MethodHandle RESIZE =
      Native.function("TB_Resize", JAVA_LONG, ADDRESS, JAVA_INT, ADDRESS);
  static final MethodHandle RESET = Native.function("TB_ResetVariable", JAVA_LONG);

  private TensorCalls() {}
}
