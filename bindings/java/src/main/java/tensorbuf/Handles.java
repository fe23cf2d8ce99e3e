package tensorbuf;

import java.lang.foreign.MemorySegment;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Library;
import tensorbuf.internal.Native;
import tensorbuf.internal.Ownership;
import tensorbuf.internal.Raw;

/**
 * Passes objects to and from native code as {@code TB_Handle} numbers. The library checks every
 * number, and Java objects keep their own to themselves, so a wrong one only throws.
 */
public final class Handles {

  private Handles() {}

  /** A new handle to the object, which its receiver releases. The resource stays open. */
  public static long give(Resource resource) {
    return resource.retainHandle();
  }

  /**
   * A new reference to the object behind a handle, which stays its owner's.
   *
   * @param type the class to give, such as {@code TFloat32}, {@code RawTensor}, {@code Storage} or
   *     {@code Resource}
   * @throws IllegalArgumentException if the handle is not live, or is of another kind
   */
  public static <T extends Resource> T retain(long handle, Class<T> type) {
    Resource resource = wrap(Native.result((_, out) -> Raw.retain(handle, out)));
    if (resource instanceof RawTensor tensor && TType.class.isAssignableFrom(type)) {
      return type.cast(tensor.asOrClose(type.asSubclass(TType.class)));
    }
    if (!type.isInstance(resource)) {
      try (resource) {
        throw new IllegalArgumentException(
            "handle " + handle + " is no " + type.getSimpleName() + ", but " + resource.describe());
      }
    }
    return type.cast(resource);
  }

  /** Like {@link #retain}, but success ends the handle: Java is now the owner. */
  public static <T extends Resource> T adopt(long handle, Class<T> type) {
    T resource = retain(handle, type);
    try {
      release(handle);
    } catch (IllegalArgumentException releasedMeanwhile) {
      resource.close();
      throw releasedMeanwhile;
    }
    return resource;
  }

  /**
   * Ends a handle that the caller owns. Releasing 0 does nothing.
   *
   * @throws IllegalArgumentException if the handle is not live
   */
  public static void release(long handle) {
    Ownership.release(handle);
  }

  /**
   * The C function {@code TB_ReleaseDeallocator}. With it and a handle from {@link #give}, another
   * runtime can own a tensor's bytes and never call into Java.
   */
  public static MemorySegment releaseDeallocator() {
    return Library.symbol("TB_ReleaseDeallocator");
  }

  /** The handle's description, or null if it is not live. */
  static String describe(long handle) {
    return Native.printed(Raw::describe, handle);
  }

  static int pollDescriptor(long fenceOrQueue) {
    // The library's 32 bits are the low half of the word: every supported machine is little-endian.
    return (int) Native.result((_, out) -> Raw.getPollDescriptor(fenceOrQueue, out));
  }

  private static Resource wrap(long handle) {
    int kind = Raw.handleKind(handle);
    return switch (kind) {
      case Abi.KIND_STORAGE -> new Storage(handle);
      case Abi.KIND_TENSOR -> new RawTensor(handle);
      case Abi.KIND_FILE -> new TensorFile(handle);
      case Abi.KIND_ALLOCATOR -> new Allocator(handle);
      case Abi.KIND_RELEASE_QUEUE -> new ReleaseQueue(handle);
      case Abi.KIND_WRITER -> new TensorWriter(handle, null);
      case Abi.KIND_ARENA -> new TensorArena(handle);
      case Abi.KIND_DELEGATE -> new Delegate(handle);
      case Abi.KIND_FENCE -> new Fence(handle);
      case Abi.KIND_SIGNAL -> new Signal(handle);
      default -> {
        release(handle);
        throw new UnsupportedOperationException("handle kind " + kind + " needs a newer jar");
      }
    };
  }
}
