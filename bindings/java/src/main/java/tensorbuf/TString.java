package tensorbuf;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Arrays;
import tensorbuf.internal.Native;

/**
 * A tensor whose elements are runs of any bytes. It has a fixed room for them all together: the
 * {@code size} of {@link Tensor#of}, or just enough for what an initializer sets if there is none.
 *
 * <p>Setting elements, in any order, takes time in proportion to their bytes while the tensor has
 * no other owner or view. While it has one, each call rewrites all the strings.
 */
public final class TString extends TType {
  TString(RawTensor raw) {
    super(raw, 0);
  }

  /** A new tensor of rank 1 with these strings, in UTF-8. */
  public static TString vectorOf(String... strings) {
    byte[][] bytes = Arrays.stream(strings).map(TString::encode).toArray(byte[][]::new);
    return Strings.newTensor(Shape.of(bytes.length), bytes);
  }

  /**
   * A new tensor with the strings in the data of a {@code TfLiteTensor}.
   *
   * @throws UncheckedIOException if that is damaged, or has another number of strings
   */
  public static TString fromTFLite(Shape shape, byte[] data) {
    return Strings.fromTFLite(shape, data);
  }

  /** The strings as the data of a {@code TfLiteTensor}. */
  public byte[] toTFLite() {
    return Strings.toTFLite(this);
  }

  /** The room for the bytes of all the strings. */
  public long capacity() {
    return spec.stringCapacity();
  }

  /** A copy of one element. */
  public byte[] getBytes(long... coordinates) {
    return StringDraft.of(ownership).get(this, spec.rowMajorIndex(coordinates));
  }

  /**
   * One element as UTF-8.
   *
   * @throws UncheckedIOException if its bytes are not that
   */
  public String getString(long... coordinates) {
    try {
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(getBytes(coordinates))).toString();
    } catch (CharacterCodingException e) {
      throw new UncheckedIOException(
          "element " + Arrays.toString(coordinates) + " is not UTF-8; use getBytes", e);
    }
  }

  /**
   * Sets one element to a copy of {@code value}.
   *
   * @throws IllegalArgumentException if the strings would then exceed the room
   * @throws IllegalStateException if this is a view that leaves out or reorders strings
   */
  public TString setBytes(byte[] value, long... coordinates) {
    return set(value.clone(), coordinates);
  }

  /** The same with the UTF-8 of {@code value}. */
  public TString setString(String value, long... coordinates) {
    return set(encode(value), coordinates);
  }

  private TString set(byte[] value, long[] coordinates) {
    StringDraft.of(ownership).set(this, spec.rowMajorIndex(coordinates), value);
    return this;
  }

  private static byte[] encode(String text) {
    return Native.encodable("the string", text).getBytes(UTF_8);
  }
}
