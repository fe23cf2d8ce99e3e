package tensorbuf;

import java.lang.foreign.MemorySegment;
import java.util.function.ToIntBiFunction;
import tensorbuf.internal.Native;
import tensorbuf.internal.Raw;

/** Exchanges tensors through DLPack's structs, given by address, with no copy. */
public final class DLPack {

  private DLPack() {}

  /** A {@code DLManagedTensorVersioned*} that holds the bytes until its deleter is called. */
  public static MemorySegment export(Tensor tensor) {
    return export(Raw::toDLPack, tensor);
  }

  /**
   * A {@code DLManagedTensor*}, for consumers older than DLPack 1.0.
   *
   * @throws IllegalStateException if the tensor is read-only, which that struct cannot say
   */
  public static MemorySegment exportLegacy(Tensor tensor) {
    return export(Raw::toLegacyDLPack, tensor);
  }

  /**
   * Takes over a {@code DLManagedTensorVersioned*}, whose deleter is then called once; after
   * failure, never. It <em>trusts</em> that the struct is valid and not yet consumed.
   */
  public static RawTensor adopt(MemorySegment managed) {
    return adopt(Raw::fromDLPack, managed);
  }

  /** The same for a {@code DLManagedTensor*}, which it also <em>trusts</em>. */
  public static RawTensor adoptLegacy(MemorySegment managed) {
    return adopt(Raw::fromLegacyDLPack, managed);
  }

  private static MemorySegment export(
      ToIntBiFunction<Long, MemorySegment> function, Tensor tensor) {
    return MemorySegment.ofAddress(
        tensor.reading(handle -> Native.result((_, out) -> function.applyAsInt(handle, out))));
  }

  private static RawTensor adopt(
      ToIntBiFunction<MemorySegment, MemorySegment> function, MemorySegment managed) {
    return new RawTensor(Native.result((_, out) -> function.applyAsInt(managed, out)));
  }
}
