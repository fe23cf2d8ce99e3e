package tensorbuf;

import java.lang.foreign.MemorySegment;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Native;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Status;

/**
 * Exchanges tensors through the Arrow C data interface. Each struct is a segment of its size, or a
 * bare address from {@link MemorySegment#ofAddress}, which these methods <em>trust</em>.
 */
public final class Arrow {
  /** How to exchange a tensor. */
  public enum Option {
    /** Copies where Arrow's form differs: for bool, some strides, and strings that are adopted. */
    ALLOW_COPY(Abi.ARROW_ALLOW_COPY),
    /** Exports strings, which must be UTF-8, as {@code large_string} instead of binary. */
    UTF8(Abi.ARROW_UTF8);

    private final int flag;

    Option(int flag) {
      this.flag = flag;
    }
  }

  /** The size of an {@code ArrowSchema}. */
  public static final long SCHEMA_BYTES = 72;

  /** The size of an {@code ArrowArray}. */
  public static final long ARRAY_BYTES = 80;

  private Arrow() {}

  /**
   * Fills the two structs, which the consumer releases: a plain array for rank 1, and an {@code
   * arrow.fixed_shape_tensor} above that.
   */
  public static void export(
      Tensor tensor, MemorySegment schema, MemorySegment array, Option... options) {
    Native.struct("schema", schema, SCHEMA_BYTES);
    Native.struct("array", array, ARRAY_BYTES);
    int flags = Native.flags(options, option -> option.flag);
    Status.check(tensor.reading(handle -> Raw.toArrow(handle, flags, schema, array)));
  }

  /**
   * Moves {@code array} into a read-only tensor; failure leaves it alone. The schema stays the
   * caller's. It <em>trusts</em> what the structs say.
   */
  public static RawTensor adopt(MemorySegment schema, MemorySegment array, Option... options) {
    Native.struct("schema", schema, SCHEMA_BYTES);
    Native.struct("array", array, ARRAY_BYTES);
    int flags = Native.flags(options, option -> option.flag);
    return new RawTensor(Native.result((_, out) -> Raw.fromArrow(schema, array, flags, out)));
  }
}
