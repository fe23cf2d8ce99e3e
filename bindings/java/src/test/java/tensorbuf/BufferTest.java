package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.MessageLite;
import com.google.protobuf.StringValue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class BufferTest extends LeakChecked {
  private static final byte[] BYTES = {1, 0, 2};

  private static MemorySegment nativeBytes() {
    return Arena.ofAuto().allocateFrom(JAVA_BYTE, BYTES);
  }

  @Test
  void byteBufferReadsATensorsValues() {
    try (TFloat32 tensor = floats(Shape.scalar(), 1.5f);
        Storage storage = tensor.storage();
        Buffer buffer = Buffer.newBuffer().fill(storage)) {
      assertEquals(1.5f, buffer.dataAsByteBuffer().getFloat());
    }
  }

  @Test
  void newStructsAreZeroed() {
    for (Buffer buffer : List.of(new Buffer(), new Buffer(3).position(2), Buffer.newBuffer())) {
      assertEquals(MemorySegment.NULL, buffer.data());
      assertEquals(0, buffer.length());
      assertEquals(MemorySegment.NULL, buffer.dataDeallocator());
      assertArrayEquals(new byte[0], buffer.copyData());
      assertEquals(0, buffer.dataAsByteBuffer().remaining());
      buffer.delete();
    }
  }

  @Test
  void settersChainAndWriteTfBuffersLayout() {
    MemorySegment bytes = nativeBytes();
    try (Buffer buffer = Buffer.newBuffer()) {
      assertSame(buffer, buffer.length(2).data(bytes).dataDeallocator((_, _) -> {}));
      assertEquals(bytes, buffer.data());
      assertArrayEquals(
          new long[] {bytes.address(), 2, buffer.dataDeallocator().address()},
          buffer.segment().toArray(JAVA_LONG));
      assertArrayEquals(new byte[] {1, 0}, buffer.copyData());
    }
  }

  @Test
  void positionMovesAndGetPointerMakesAnotherView() {
    Buffer array = new Buffer(3);
    Buffer last = array.getPointer(2).length(9);
    assertEquals(0, array.position());
    assertEquals(48, last.segment().address() - array.segment().address());
    assertSame(array, array.position(1).length(7));
    assertEquals(9, array.getPointer(1).length());
    assertEquals(7, last.position(1).length());
    assertThrows(IndexOutOfBoundsException.class, () -> array.position(3));
    assertThrows(IndexOutOfBoundsException.class, () -> array.getPointer(-2));
    assertThrows(IllegalArgumentException.class, () -> new Buffer(0));
  }

  @Test
  void viewsAnExistingPointer() {
    Buffer view;
    try (Arena arena = Arena.ofConfined()) {
      long data = arena.allocateFrom(JAVA_BYTE, BYTES).address();
      MemorySegment structs = arena.allocateFrom(JAVA_LONG, data, 1, 0, data, 3, 0);
      view = new Buffer(structs).position(1);
      assertArrayEquals(BYTES, view.copyData());
      assertTrue(view.dataAsByteBuffer().isReadOnly());
      new Buffer(MemorySegment.ofAddress(structs.address())).length(2);
      assertEquals(2, structs.getAtIndex(JAVA_LONG, 1));
    }
    assertThrows(IllegalStateException.class, view::length);
    assertThrows(IllegalArgumentException.class, () -> new Buffer(MemorySegment.NULL));
    assertThrows(IllegalArgumentException.class, () -> new Buffer(Arena.ofAuto().allocate(23)));
  }

  @Test
  void newBufferFromStringCopies() {
    MemorySegment source = nativeBytes();
    try (Buffer fromArray = Buffer.newBufferFromString(BYTES);
        Buffer fromSegment = Buffer.newBufferFromString(source);
        Buffer fromMessage = Buffer.newBufferFromString(StringValue.of("hi"))) {
      source.fill((byte) 9);
      assertArrayEquals(BYTES, fromArray.copyData());
      assertArrayEquals(BYTES, fromSegment.copyData());
      assertArrayEquals(new byte[] {0x0a, 2, 'h', 'i'}, fromMessage.copyData());
    }
  }

  @Test
  void furtherMessagesAreAppended() {
    try (Buffer buffer = Buffer.newBufferFromString(StringValue.of("a"), StringValue.of("b"))) {
      assertArrayEquals(new byte[] {0x0a, 1, 'a', 0x0a, 1, 'b'}, buffer.copyData());
    }
  }

  @Test
  void nullOrEmptyGivesNull() {
    assertNull(Buffer.newBufferFromString((byte[]) null));
    assertNull(Buffer.newBufferFromString((MemorySegment) null));
    assertNull(Buffer.newBufferFromString((MessageLite) null));
    assertNull(Buffer.newBufferFromString(new byte[0]));
    assertNull(Buffer.newBufferFromString(MemorySegment.NULL));
    assertNull(Buffer.newBufferFromString(StringValue.getDefaultInstance()));
  }

  @Test
  void byteBufferIsAViewAndCopyDataIsNot() {
    try (Buffer buffer = Buffer.newBufferFromString(BYTES)) {
      byte[] copy = buffer.copyData();
      buffer.dataAsByteBuffer().put(1, (byte) 5);
      assertArrayEquals(BYTES, copy);
      assertArrayEquals(new byte[] {1, 5, 2}, buffer.copyData());
    }
  }

  @Test
  void deleteRunsTheCleanUpOnceAndOnlyIfThereIsOne() {
    MemorySegment bytes = nativeBytes();
    List<Long> calls = new ArrayList<>();
    Buffer.Deallocator log = (data, length) -> calls.addAll(List.of(data.address(), length));
    Buffer plain = new Buffer().data(bytes).length(1).dataDeallocator(log);
    Buffer owner = Buffer.newBuffer().data(bytes).length(3).dataDeallocator(log);
    plain.delete();
    owner.getPointer(0).delete();
    assertEquals(List.of(), calls);
    assertEquals(1, plain.length());
    owner.delete();
    owner.delete();
    assertEquals(List.of(bytes.address(), 3L), calls);
  }

  @Test
  void everyViewThrowsAfterDelete() {
    Buffer buffer = Buffer.newBufferFromString(BYTES);
    MemorySegment struct = buffer.segment();
    Buffer alias = new Buffer(struct);
    ByteBuffer bytes = alias.dataAsByteBuffer();
    buffer.delete();
    assertThrows(IllegalStateException.class, buffer::copyData);
    assertThrows(IllegalStateException.class, alias::length);
    assertThrows(IllegalStateException.class, bytes::get);
    assertThrows(IllegalStateException.class, () -> struct.get(JAVA_LONG, 0));
    assertThrows(IllegalStateException.class, () -> new Buffer(struct));
  }

  @Test
  void fieldsThatWouldCorruptMemoryAreRefused() {
    try (Buffer buffer = Buffer.newBufferFromString(BYTES)) {
      assertFails(IllegalStateException.class, "deallocator", () -> buffer.data(nativeBytes()));
      assertFails(IllegalArgumentException.class, "negative", () -> buffer.length(-1));
      buffer.length(1 << 30);
      assertFails(IllegalStateException.class, "has 3 bytes", buffer::copyData);
      assertFails(IllegalStateException.class, "has 3 bytes", buffer::dataAsByteBuffer);
      assertFails(IllegalStateException.class, "has 3 bytes", buffer::moveToStorage);
    }
    assertFails(IllegalStateException.class, "has 0 bytes", new Buffer().length(1)::copyData);
    assertFails(
        IllegalArgumentException.class,
        "heap",
        () -> new Buffer().data(MemorySegment.ofArray(BYTES)));
    Buffer dangling = new Buffer().length(8);
    try (Arena arena = Arena.ofConfined()) {
      dangling.data(arena.allocate(8));
      assertFails(IllegalArgumentException.class, "arena", dangling::moveToStorage);
    }
    assertThrows(IllegalStateException.class, dangling::copyData);
  }

  @Test
  void deallocatorOutlivesItsWrapper() throws Throwable {
    AtomicInteger freed = new AtomicInteger();
    MemorySegment function =
        new Buffer()
            .dataDeallocator((_, length) -> freed.addAndGet((int) length))
            .dataDeallocator();
    collect();
    callC(function, 0L, 5L);
    assertEquals(5, freed.get());
  }

  @Test
  void throwingDeallocatorIsReported() {
    Error error = new StackOverflowError();
    Buffer buffer =
        Buffer.newBuffer()
            .dataDeallocator(
                (_, _) -> {
                  throw error;
                });
    assertEquals(List.of(error), uncaughtDuring(buffer::delete));
  }

  @Test
  void forgottenBufferLivesAsLongAsItsView() throws InterruptedException {
    AtomicBoolean freed = new AtomicBoolean();
    ByteBuffer view;
    try (Storage storage = Storage.wrap(nativeBytes(), () -> freed.set(true))) {
      view = Buffer.newBuffer().fill(storage).dataAsByteBuffer();
    }
    collect();
    assertFalse(freed.get());
    assertEquals(2, view.get(2));
    view = null;
    collectUntil(freed::get);
  }

  @Test
  void movesToAndFromStorages() {
    try (Buffer buffer = Buffer.newBufferFromString(BYTES)) {
      MemorySegment before = buffer.data();
      try (Storage storage = buffer.moveToStorage();
          Storage readOnly = storage.retainReadOnly()) {
        assertEquals(before.address(), storage.data().address());
        assertFalse(before.scope().isAlive());
        assertEquals(0, buffer.length());
        buffer.fill(readOnly);
      }
      assertArrayEquals(BYTES, buffer.copyData());
      assertThrows(ReadOnlyBufferException.class, () -> buffer.dataAsByteBuffer().put((byte) 0));
    }
  }

  @Test
  void fieldsOfAnExportCannotChange() {
    AtomicBoolean freed = new AtomicBoolean();
    try (Storage storage = Storage.wrap(nativeBytes(), () -> freed.set(true));
        Buffer buffer = Buffer.newBuffer().fill(storage)) {
      Buffer alias = new Buffer(buffer.segment());
      assertFails(IllegalStateException.class, "another length", () -> alias.length(2));
      assertFails(IllegalStateException.class, "another data", () -> buffer.data(nativeBytes()));
      assertFails(
          IllegalStateException.class,
          "another deallocator",
          () -> buffer.dataDeallocator((_, _) -> {}));
      assertArrayEquals(BYTES, buffer.length(3).copyData());
      buffer.moveToStorage().close();
      assertArrayEquals(new byte[] {1}, buffer.data(nativeBytes()).length(1).copyData());
    }
    assertTrue(freed.get());
  }

  @Test
  void movesJavaDataAndItsDeallocator() {
    AtomicInteger freed = new AtomicInteger();
    Buffer buffer =
        new Buffer()
            .data(nativeBytes())
            .length(3)
            .dataDeallocator((_, _) -> freed.incrementAndGet());
    try (Storage storage = buffer.moveToStorage()) {
      assertArrayEquals(BYTES, storage.data().toArray(JAVA_BYTE));
      assertEquals(0, freed.get());
    }
    assertEquals(1, freed.get());
  }
}
