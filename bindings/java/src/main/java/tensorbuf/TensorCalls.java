package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.invoke.MethodHandle;

/** The C functions behind {@link Tensor}. */
final class TensorCalls {
  static final MethodHandle NAME = Native.longFunction("TB_TensorName", JAVA_LONG);
  static final MethodHandle STORAGE = Native.critical("TB_TensorStorage", JAVA_LONG, ADDRESS);
  static final MethodHandle WAIT_FOR_READ =
      Native.function("TB_TensorWaitForReadReady", JAVA_LONG, JAVA_LONG, ADDRESS);
  static final MethodHandle WAIT_FOR_WRITE =
      Native.function("TB_TensorWaitForWriteReady", JAVA_LONG, JAVA_LONG, ADDRESS);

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

  static final MethodHandle COPY = Native.function("TB_CopyTensor", JAVA_LONG, JAVA_LONG, JAVA_INT);
  static final MethodHandle CLONE =
      Native.function("TB_CloneTensor", JAVA_LONG, JAVA_INT, JAVA_INT, ADDRESS);
  static final MethodHandle READ = Native.function("TB_TensorRead", JAVA_LONG, ADDRESS, JAVA_LONG);
  static final MethodHandle WRITE =
      Native.function("TB_TensorWrite", JAVA_LONG, ADDRESS, JAVA_LONG);

  // These reach into a Java array, and so hold up the collector as System.arraycopy does.
  static final MethodHandle READ_TO_HEAP =
      Native.critical("TB_TensorRead", JAVA_LONG, ADDRESS, JAVA_LONG);
  static final MethodHandle WRITE_FROM_HEAP =
      Native.critical("TB_TensorWrite", JAVA_LONG, ADDRESS, JAVA_LONG);

  private TensorCalls() {}
}
