package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Exchanges tensors through DLPack's structs, given by address, with no copy. */
public final class DLPack {
  private static final MethodHandle TO = Native.function("TB_ToDLPack", JAVA_LONG, ADDRESS);
  private static final MethodHandle FROM = Native.function("TB_FromDLPack", ADDRESS, ADDRESS);
  private static final MethodHandle TO_LEGACY =
      Native.function("TB_ToLegacyDLPack", JAVA_LONG, ADDRESS);
  private static final MethodHandle FROM_LEGACY =
      Native.function("TB_FromLegacyDLPack", ADDRESS, ADDRESS);

  private DLPack() {}

  /** A {@code DLManagedTensorVersioned*} that holds the bytes until its deleter is called. */
  public static MemorySegment export(Tensor tensor) {
    return export(TO, tensor);
  }

  /**
   * A {@code DLManagedTensor*}, for consumers older than DLPack 1.0.
   *
   * @throws IllegalStateException if the tensor is read-only, which that struct cannot say
   */
  public static MemorySegment exportLegacy(Tensor tensor) {
    return export(TO_LEGACY, tensor);
  }

  /**
   * Takes over a {@code DLManagedTensorVersioned*}, whose deleter is then called once; after
   * failure, never. It <em>trusts</em> that the struct is valid and not yet consumed.
   */
  public static RawTensor adopt(MemorySegment managed) {
    return adopt(FROM, managed);
  }

  /** The same for a {@code DLManagedTensor*}, which it also <em>trusts</em>. */
  public static RawTensor adoptLegacy(MemorySegment managed) {
    return adopt(FROM_LEGACY, managed);
  }

  private static MemorySegment export(MethodHandle function, Tensor tensor) {
    return MemorySegment.ofAddress(
        tensor.reading(
            handle -> Native.result((_, out) -> (int) function.invokeExact(handle, out))));
  }

  private static RawTensor adopt(MethodHandle function, MemorySegment managed) {
    return new RawTensor(Native.result((_, out) -> (int) function.invokeExact(managed, out)));
  }
}
