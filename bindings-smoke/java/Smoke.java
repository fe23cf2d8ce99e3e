import com.sun.jna.Callback;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.Structure;
import com.sun.jna.ptr.LongByReference;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** tensorbuf through JNA, on Java 17: Smoke LIBRARY FILE. Handles and size_t are longs. */
public final class Smoke {
  private static final int TB_CODE_INVALID_ARGUMENT = 3;
  private static final int TB_MESSAGE_CAPACITY = 1024;

  interface Tensorbuf extends Library {
    int TB_GetCode(int status);

    Pointer TB_Message(int status, byte[] out, long capacity);

    Pointer TB_NewBufferFromString(byte[] data, long length);

    Buffer TB_GetBuffer(Pointer buffer);

    void TB_DeleteBuffer(Pointer buffer);

    int TB_Retain(long handle, LongByReference out);

    int TB_Release(long handle);

    int TB_NewStorage(
        ByteBuffer data, long size, Deallocator free, long arg, int flags, LongByReference out);

    Pointer TB_StorageData(long storage);

    int TB_OpenFile(String path, int flags, LongByReference out);

    int TB_FindTensor(long file, String name, LongByReference out);

    Pointer TB_TensorData(long tensor);

    long TB_TensorByteSize(long tensor);

    int TB_GetMemoryStats(MemoryStats stats);

    long TB_LiveHandleCount();
  }

  interface Deallocator extends Callback {
    void invoke(Pointer data, long length, long token);
  }

  @Structure.FieldOrder({"data", "length", "dataDeallocator"})
  public static final class Buffer extends Structure implements Structure.ByValue {
    public Pointer data;
    public long length;
    public Pointer dataDeallocator;
  }

  @Structure.FieldOrder({"structSize", "handles", "storages", "allocated", "peak", "wrapped", "mapped"})
  public static final class MemoryStats extends Structure {
    public long structSize, handles, storages, allocated, peak, wrapped, mapped;
  }

  private static final Cleaner CLEANER = Cleaner.create();
  private static Tensorbuf tb;

  // What the library has borrowed, by token. JNA frees a callback once it is unreachable, so one
  // static deallocator serves all loans.
  private static final Map<Long, ByteBuffer> LOANS = new ConcurrentHashMap<>();
  private static final List<Long> RETURNED = new CopyOnWriteArrayList<>();
  private static final Deallocator TAKE_BACK =
      (data, length, token) -> {
        RETURNED.add(token);
        LOANS.remove(token);
      };

  private Smoke() {}

  private static String message(int status) {
    byte[] text = new byte[TB_MESSAGE_CAPACITY];
    tb.TB_Message(status, text, text.length);
    return Native.toString(text, "UTF-8");
  }

  private static void check(int status) {
    if (status != 0) throw new IllegalStateException(message(status));
  }

  private static void expect(boolean condition, String what) {
    if (!condition) throw new AssertionError("expected " + what);
  }

  private static long openTensor(String path) {
    var file = new LongByReference();
    var tensor = new LongByReference();
    check(tb.TB_OpenFile(path, 0, file));
    try {
      check(tb.TB_FindTensor(file.getValue(), "w", tensor));
    } finally {
      check(tb.TB_Release(file.getValue()));
    }
    return tensor.getValue();
  }

  /** Takes the handle. Every buffer derived from {@code bytes} keeps it, and so the handle. */
  private static FloatBuffer view(long tensor) {
    ByteBuffer bytes = tb.TB_TensorData(tensor).getByteBuffer(0, tb.TB_TensorByteSize(tensor));
    CLEANER.register(bytes, () -> tb.TB_Release(tensor));
    return bytes.asReadOnlyBuffer().order(ByteOrder.nativeOrder()).asFloatBuffer();
  }

  private static void collectUntilLive(long handles) throws InterruptedException {
    for (int tries = 0; tb.TB_LiveHandleCount() != handles; tries++) {
      expect(tries < 1000, "the collector to leave " + handles + " live handles");
      System.gc();
      Thread.sleep(10);
    }
  }

  private static void makeAndFreeABuffer() {
    byte[] bytes = {'a', 0, 'b'};
    Pointer made = tb.TB_NewBufferFromString(bytes, bytes.length);
    Buffer buffer = tb.TB_GetBuffer(made);
    byte[] copy = buffer.data.getByteArray(0, (int) buffer.length);
    expect(Arrays.equals(copy, bytes), "the buffer's three bytes");
    tb.TB_DeleteBuffer(made);
  }

  private static void lendMemory() {
    ByteBuffer memory = ByteBuffer.allocateDirect(16); // An array on the heap could move.
    long token = 42;
    var first = new LongByReference();
    var second = new LongByReference();
    check(tb.TB_NewStorage(memory, memory.capacity(), TAKE_BACK, token, 0, first));
    LOANS.put(token, memory);
    check(tb.TB_Retain(first.getValue(), second));
    check(tb.TB_Release(first.getValue()));
    Pointer data = tb.TB_StorageData(second.getValue());
    expect(data.equals(Native.getDirectBufferPointer(memory)), "no copy");
    expect(RETURNED.isEmpty(), "the loan to last while it has an owner");
    check(tb.TB_Release(second.getValue()));
    expect(RETURNED.equals(List.of(token)) && LOANS.isEmpty(), "the memory back once");
  }

  private static void readAFile(String path) throws InterruptedException {
    FloatBuffer values = view(openTensor(path));
    view(openTensor(path)); // Forgotten: once this one is released, the collector has run.
    collectUntilLive(1);
    expect(values.equals(FloatBuffer.wrap(new float[] {7, 8, 9, 10})), "7, 8, 9, 10");
    var stats = new MemoryStats();
    stats.structSize = stats.size();
    check(tb.TB_GetMemoryStats(stats));
    expect(stats.mapped > 0 && stats.allocated == 0, "a mapping and no copy");
    Reference.reachabilityFence(values);
  }

  private static void releaseTwice(String path) {
    long tensor = openTensor(path);
    check(tb.TB_Release(tensor));
    int status = tb.TB_Release(tensor);
    expect(tb.TB_GetCode(status) == TB_CODE_INVALID_ARGUMENT, "an invalid argument");
    expect(message(status).contains("released"), "the reason");
  }

  public static void main(String[] args) throws InterruptedException {
    tb = Native.load(args[0], Tensorbuf.class, Map.of(Library.OPTION_STRING_ENCODING, "UTF-8"));
    makeAndFreeABuffer();
    lendMemory();
    readAFile(args[1]);
    releaseTwice(args[1]);
    collectUntilLive(0); // The view that readAFile used was left to the collector.
    System.out.println("Java: ok");
  }
}
