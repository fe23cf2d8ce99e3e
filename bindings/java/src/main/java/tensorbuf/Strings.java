package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.function.Consumer;
import tensorbuf.internal.Native;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Readiness;
import tensorbuf.internal.Status;

/** The C functions behind {@link TString}, and the ways to make one. */
final class Strings {

  /** Strings as the two arrays that the library takes. */
  private record Packed(MemorySegment pointers, MemorySegment lengths) {
    static Packed of(Arena arena, byte[][] strings) {
      MemorySegment bytes = arena.allocate(totalLength(strings));
      MemorySegment pointers = arena.allocate(JAVA_LONG, strings.length);
      MemorySegment lengths = arena.allocate(JAVA_LONG, strings.length);
      long at = 0;
      for (int i = 0; i < strings.length; i++) {
        MemorySegment.copy(strings[i], 0, bytes, JAVA_BYTE, at, strings[i].length);
        pointers.setAtIndex(JAVA_LONG, i, bytes.address() + at);
        lengths.setAtIndex(JAVA_LONG, i, strings[i].length);
        at += strings[i].length;
      }
      return new Packed(pointers, lengths);
    }
  }

  private Strings() {}

  static long totalLength(byte[][] strings) {
    return Arrays.stream(strings).mapToLong(string -> string.length).sum();
  }

  /** A tensor with just enough room for {@code strings}, of which there is one for each element. */
  static TString newTensor(Shape shape, byte[][] strings) {
    return adopt(
        (scratch, out) -> {
          Packed packed = Packed.of(scratch, strings);
          MemorySegment dims = shape.toNative(scratch);
          return Raw.newStringTensor(
              dims, shape.numDimensions(), packed.pointers, packed.lengths, out);
        });
  }

  /** A tensor with just enough room for what {@code initializer} sets in a stand-in. */
  static TString initializedBy(Shape shape, Consumer<TString> initializer) {
    try (TString standIn = Tensor.of(TString.class, shape)) {
      return newTensor(shape, StringDraft.of(standIn.ownership).collect(standIn, initializer));
    }
  }

  /** A copy of the library's own layout: an offset for each string and one more, then the room. */
  static TString fromRaw(Shape shape, MemorySegment rawData) {
    long count = Native.size("the size of shape " + shape, shape.size());
    if (count >= rawData.byteSize() / Long.BYTES) {
      throw new IllegalArgumentException(
          "size " + rawData.byteSize() + " is too small for the offsets of " + count + " strings");
    }
    long room = rawData.byteSize() - (count + 1) * Long.BYTES;
    long start = 0;
    for (long i = 0; i <= count; i++) {
      long offset = rawData.getAtIndex(JAVA_LONG_UNALIGNED, i);
      if (offset < start || offset > (i == 0 ? 0 : room)) {
        throw new IllegalArgumentException(
            "rawData's offsets must rise from 0 to at most %d, but offset %d is %d"
                .formatted(room, i, offset));
      }
      start = offset;
    }
    return Tensor.of(
        TString.class,
        shape,
        room,
        tensor -> {
          try (RawTensor bytes = tensor.rawView()) {
            Transfers.write(bytes, rawData);
          }
        });
  }

  static TString fromTFLite(Shape shape, byte[] data) {
    return adopt(
        (scratch, out) -> {
          MemorySegment dims = shape.toNative(scratch);
          MemorySegment bytes = scratch.allocateFrom(JAVA_BYTE, data);
          return Raw.fromTFLiteStrings(dims, shape.numDimensions(), bytes, bytes.byteSize(), out);
        });
  }

  static byte[] toTFLite(TString tensor) {
    return Buffer.bytesFrom(out -> tensor.reading(h -> Raw.toTFLiteStrings(h, out)));
  }

  /** Copies of {@code count} strings, from the one at {@code first} in row-major order. */
  static byte[][] read(TString tensor, long first, int count) {
    byte[][] strings = new byte[count][];
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment data = scratch.allocate(JAVA_LONG);
      MemorySegment length = scratch.allocate(JAVA_LONG);
      tensor.reading(
          h -> {
            for (int i = 0; i < count; i++) {
              Status.check(Raw.tensorStringAt(h, first + i, data, length));
              strings[i] = Native.array(data, 0, length.get(JAVA_LONG, 0)).toArray(JAVA_BYTE);
            }
            return 0;
          });
    }
    return strings;
  }

  /** Replaces all the strings of a tensor, whose handle the caller keeps open. */
  static void write(long tensor, byte[][] strings) {
    try (Arena scratch = Arena.ofConfined()) {
      Packed packed = Packed.of(scratch, strings);
      Status.check(
          Native.call(
              () -> {
                Readiness.prepare(tensor, Access.OVERWRITE);
                return Raw.tensorWriteStrings(tensor, packed.pointers, packed.lengths);
              }));
    }
  }

  private static TString adopt(Native.OutCall call) {
    return new RawTensor(Native.result(call)).as(TString.class);
  }
}
