package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.function.Executable;
import tensorbuf.internal.Native;

/** Helpers for tests, each of which must leave as many handles and storages as it found. */
abstract class LeakChecked {
  MemoryStats before;

  @BeforeEach
  void countBefore() {
    before = Tensorbuf.memoryStats();
  }

  @AfterEach
  void countAfter() {
    assertEquals(
        before.liveHandles(),
        Tensorbuf.liveHandleCount(),
        () -> "" + Tensorbuf.describeLiveHandles());
    assertEquals(before.liveStorages(), Tensorbuf.memoryStats().liveStorages());
  }

  /** 0, 1, 2 and so on. */
  static TFloat32 range(long... dims) {
    float[] values = new float[(int) Shape.of(dims).size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = i;
    }
    return Tensor.of(TFloat32.class, Shape.of(dims), MemorySegment.ofArray(values));
  }

  static void assertValues(Tensor tensor, float... expected) {
    float[] values = new float[(int) tensor.size()];
    tensor.read(MemorySegment.ofArray(values));
    assertArrayEquals(expected, values);
  }

  static TFloat32 floats(Shape shape, float... values) {
    return Tensor.of(TFloat32.class, shape, MemorySegment.ofArray(values));
  }

  static void assertBytes(Tensor tensor, int... expected) {
    byte[] values = new byte[(int) tensor.numBytes()];
    tensor.read(MemorySegment.ofArray(values));
    assertArrayEquals(bytes(expected), values);
  }

  static byte[] bytes(int... values) {
    byte[] bytes = new byte[values.length];
    for (int i = 0; i < values.length; i++) {
      bytes[i] = (byte) values[i];
    }
    return bytes;
  }

  static void assertFails(Class<? extends Throwable> type, String words, Executable action) {
    String message = assertThrows(type, action).getMessage();
    assertTrue(message.contains(words), message);
  }

  static void collectUntil(BooleanSupplier done) throws InterruptedException {
    while (!done.getAsBoolean()) {
      System.gc();
      Thread.sleep(10);
    }
  }

  /** Collects, then lets the cleaner free a tensor that was forgotten after all the others. */
  static void collect() throws InterruptedException {
    for (int round = 0; round < 2; round++) {
      AtomicBoolean freed = new AtomicBoolean();
      Storage.wrap(Arena.ofAuto().allocate(1), () -> freed.set(true));
      collectUntil(freed::get);
    }
  }

  /** What reached this thread's uncaught exception handler, which itself throws. */
  static List<Throwable> uncaughtDuring(Runnable action) {
    List<Throwable> uncaught = new ArrayList<>();
    Thread.currentThread()
        .setUncaughtExceptionHandler(
            (_, thrown) -> {
              uncaught.add(thrown);
              throw new IllegalStateException("from the handler");
            });
    try {
      action.run();
    } finally {
      Thread.currentThread().setUncaughtExceptionHandler(null);
    }
    return uncaught;
  }

  /** Calls a C function that returns nothing and takes 64-bit words. */
  static void callC(MemorySegment function, Long... words) throws Throwable {
    MemoryLayout[] layouts =
        Collections.nCopies(words.length, JAVA_LONG).toArray(MemoryLayout[]::new);
    Native.link(function, FunctionDescriptor.ofVoid(layouts)).invokeWithArguments((Object[]) words);
  }
}
