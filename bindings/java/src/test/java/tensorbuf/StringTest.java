package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import tensorbuf.internal.Native;

class StringTest extends LeakChecked {
  private static void assertStrings(Tensor tensor, String... expected) {
    TString strings = tensor.as(TString.class);
    assertArrayEquals(
        expected, IntStream.range(0, (int) tensor.size()).mapToObj(strings::getString).toArray());
  }

  @Test
  void stringsAreAnyBytesAndOutliveTheirFirstOwner() {
    byte[] large = new byte[1000];
    new Random(1).nextBytes(large);
    TString first =
        Tensor.of(TString.class, Shape.of(3), t -> t.setBytes(large, 2).setString("a\0é", 1));
    try (TString kept = first.retain().as(TString.class)) {
      first.close();
      assertArrayEquals(new byte[0], kept.getBytes(0));
      assertArrayEquals(bytes('a', 0, 0xc3, 0xa9), kept.getBytes(1));
      assertArrayEquals(large, kept.getBytes(2));
      assertEquals(1004, kept.capacity());
      assertThrows(IllegalStateException.class, () -> first.getBytes(0));
    }
  }

  @Test
  void bytesThatAreNoTextAreNotReplaced() {
    try (TString latin1 = Tensor.of(TString.class, Shape.of(1), t -> t.setBytes(bytes(0xe9), 0))) {
      assertFails(UncheckedIOException.class, "[0] is not UTF-8", () -> latin1.getString(0));
    }
  }

  @Test
  void sizeIsTheRoom() {
    try (TString none = Tensor.of(TString.class, Shape.of(2));
        TString some = Tensor.of(TString.class, Shape.of(2), 3, t -> t.setString("ab", 1))) {
      assertStrings(none, "", "");
      assertFails(IllegalArgumentException.class, "size 0", () -> none.setString("a", 0));
      assertFails(IllegalArgumentException.class, "need 4", () -> some.setString("cd", 0));
      assertStrings(some, "", "ab");
      assertStrings(some.setString("e", 1).setString("cd", 0), "cd", "e");
      assertEquals(3 * 8 + 3, some.numBytes());
    }
    assertFails(
        IllegalArgumentException.class,
        "too small",
        () -> Tensor.of(TString.class, Shape.of(1), 1, t -> t.setString("é", 0)));
    assertFails(
        IllegalStateException.class,
        "no size",
        () -> Tensor.of(TString.class, Shape.of(1), Tensor::retain));
    assertFails(IllegalArgumentException.class, "surrogate", () -> TString.vectorOf("\ud800"));
  }

  @Test
  void rawDataIsOffsetsAndRoom() {
    ByteBuffer raw = ByteBuffer.allocate(28).order(ByteOrder.nativeOrder());
    raw.putLong(0).putLong(1).putLong(3).put("xyz?".getBytes(UTF_8)).flip();
    try (TString tensor = Tensor.of(TString.class, Shape.of(2), raw);
        RawTensor bytes = tensor.rawView()) {
      assertStrings(tensor, "x", "yz");
      assertEquals(4, tensor.capacity());
      assertEquals(raw, bytes.data().asByteBuffer());
    }
    Class<IllegalArgumentException> refusal = IllegalArgumentException.class;
    assertFails(refusal, "too small", () -> Tensor.of(TString.class, Shape.of(3), raw));
    raw.putLong(16, 5);
    assertFails(refusal, "offset 2 is 5", () -> Tensor.of(TString.class, Shape.of(2), raw));
  }

  /** The version counts the library's two rewrites of all the strings, and the first's fence. */
  @Test
  void fillingInAnyOrderDoesNotRewriteForEachString() {
    int count = 20_000;
    try (TString tensor = Tensor.of(TString.class, Shape.of(count), 5L * count)) {
      IntStream.range(0, count)
          .map(i -> count - 1 - i)
          .parallel()
          .forEach(i -> tensor.setString(Integer.toString(i), i));
      assertEquals(3, tensor.version());
      assertStrings(
          tensor, IntStream.range(0, count).mapToObj(Integer::toString).toArray(String[]::new));
    }
  }

  @Test
  void everyOwnerSeesEachWrite() {
    try (TString tensor = Tensor.of(TString.class, Shape.of(2, 2), 10)) {
      tensor.setString("a", 0, 0).setString("b", 0, 1);
      try (TString transposed = tensor.transpose().as(TString.class);
          TString readOnly = tensor.retainReadOnly().as(TString.class)) {
        assertEquals("b", transposed.getString(1, 0));
        tensor.setString("c", 1, 0).setString("d", 1, 1);
        assertEquals("d", readOnly.getString(1, 1));
        assertThrows(IllegalStateException.class, () -> transposed.setString("e", 0, 0));
        assertThrows(IllegalStateException.class, () -> readOnly.setString("e", 0, 0));
        assertEquals("a", readOnly.getString(0, 0));
      }
    }
  }

  @Test
  void tfliteEncodingGoesBothWays() {
    byte[] encoded = bytes(2, 0, 0, 0, 16, 0, 0, 0, 18, 0, 0, 0, 19, 0, 0, 0, 'a', 0, 'b');
    try (TString tensor = TString.vectorOf("a\0", "b");
        TString back = TString.fromTFLite(Shape.of(2), encoded)) {
      assertArrayEquals(encoded, tensor.toTFLite());
      assertStrings(back, "a\0", "b");
    }
    assertThrows(
        UncheckedIOException.class,
        () -> TString.fromTFLite(Shape.of(2), Arrays.copyOf(encoded, 18)));
  }

  @Test
  void arrowTakesThemAsBinaryOrText() throws Throwable {
    try (Arena arena = Arena.ofConfined();
        TString tensor = TString.vectorOf("é", "")) {
      MemorySegment schema = arena.allocate(Arrow.SCHEMA_BYTES, 8);
      MemorySegment array = arena.allocate(Arrow.ARRAY_BYTES, 8);
      for (String format : List.of("Z", "U")) {
        Arrow.export(
            tensor,
            schema,
            array,
            format.equals("U") ? Arrow.Option.UTF8 : Arrow.Option.ALLOW_COPY);
        assertEquals(format, Native.text(schema.get(JAVA_LONG, 0)));
        try (RawTensor back = Arrow.adopt(schema, array, Arrow.Option.ALLOW_COPY)) {
          assertStrings(back, "é", "");
        }
        callC(schema.get(ADDRESS, 56), schema.address());
      }
    }
  }

  @Test
  void threadsSetDifferentStringsThroughTheirOwnHandles() {
    String[] expected = IntStream.range(0, 400).mapToObj(Integer::toString).toArray(String[]::new);
    try (TString tensor = Tensor.of(TString.class, Shape.of(400), 1200)) {
      IntStream.range(0, 400)
          .parallel()
          .forEach(
              at -> {
                try (TString own = tensor.retain().as(TString.class)) {
                  own.setString(expected[at], at);
                }
              });
      assertStrings(tensor, expected);
    }
  }
}
