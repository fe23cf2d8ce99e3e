package tensorbuf.internal;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.ToIntFunction;

/** The module's only uses of restricted methods, and the ways that values pass to and from C. */
@SuppressWarnings("restricted")
public final class Native {
  /** The whole address space. Whoever uses it keeps the bytes alive. */
  public static final MemorySegment MEMORY = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

  public static final boolean IS_WINDOWS = System.getProperty("os.name").startsWith("Windows");

  public interface Call {
    long run() throws Throwable;
  }

  /** A call that writes a handle or a pointer to {@code out} and returns a status. */
  public interface OutCall {
    int run(Arena scratch, MemorySegment out) throws Throwable;
  }

  /** A function like TB_Describe. */
  public interface Printer {
    long print(long handle, MemorySegment out, long capacity);
  }

  private Native() {}

  public static MethodHandle link(
      MemorySegment address, FunctionDescriptor descriptor, Linker.Option... options) {
    return Linker.nativeLinker().downcallHandle(address, descriptor, options);
  }

  /** A function of the C library, or on Windows of kernel32. */
  public static MethodHandle system(
      String name, FunctionDescriptor descriptor, Linker.Option... options) {
    SymbolLookup lookup =
        IS_WINDOWS
            ? SymbolLookup.libraryLookup("kernel32", Arena.global())
            : Linker.nativeLinker().defaultLookup();
    return link(lookup.find(name).orElseThrow(), descriptor, options);
  }

  /** A C function, never freed, that calls a method of the receiver, which must not throw. */
  public static MemorySegment upcall(
      MethodHandles.Lookup lookup, Object receiver, String name, FunctionDescriptor descriptor) {
    ExitHook.install();
    return upcall(Arena.global(), lookup, receiver, name, descriptor);
  }

  /** The same for as long as the arena is open. */
  public static MemorySegment upcall(
      Arena arena,
      MethodHandles.Lookup lookup,
      Object receiver,
      String name,
      FunctionDescriptor descriptor) {
    try {
      MethodHandle target = lookup.bind(receiver, name, descriptor.toMethodType());
      return Linker.nativeLinker().upcallStub(target, descriptor, arena);
    } catch (ReflectiveOperationException e) {
      throw new AssertionError(e);
    }
  }

  public static long call(Call call) {
    try {
      return call.run();
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  /** What the call wrote to {@code out}, or its status as an exception. */
  public static long result(OutCall call) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment out = scratch.allocate(JAVA_LONG);
      Status.check(call(() -> call.run(scratch, out)));
      return out.get(JAVA_LONG, 0);
    }
  }

  /** Downcalls are declared to throw anything, but throw nothing checked. */
  public static RuntimeException unchecked(Throwable thrown) {
    return switch (thrown) {
      case RuntimeException e -> e;
      case Error e -> throw e;
      default -> throw new AssertionError(thrown);
    };
  }

  /** A caller's struct: a segment of at least {@code size} bytes, or a bare address to trust. */
  public static MemorySegment struct(String what, MemorySegment segment, long size) {
    boolean bare = segment.byteSize() == 0 && segment.scope().equals(Arena.global().scope());
    MemorySegment struct = bare && segment.isNative() ? segment.reinterpret(size) : segment;
    if (!struct.isNative()
        || struct.address() == 0
        || struct.isReadOnly()
        || struct.byteSize() < size) {
      throw new IllegalArgumentException(
          what + " must point to " + size + " writable native bytes");
    }
    return struct;
  }

  public static MemorySegment scoped(
      long address, long size, Arena arena, Consumer<MemorySegment> onClose) {
    return MemorySegment.ofAddress(address).reinterpret(size, arena, onClose);
  }

  public static String text(long address) {
    return address == 0 ? null : MEMORY.getString(address);
  }

  public static MemorySegment cString(Arena arena, String what, String text) {
    if (Objects.requireNonNull(text, what).indexOf('\0') >= 0) {
      throw new IllegalArgumentException(what + " contains a NUL character");
    }
    return arena.allocateFrom(encodable(what, text));
  }

  /** An array of C strings. It has an address even if it is empty. */
  public static MemorySegment cStrings(Arena arena, String what, List<String> texts) {
    MemorySegment array = arena.allocate(ADDRESS, texts.size() + 1);
    for (int i = 0; i < texts.size(); i++) {
      array.setAtIndex(ADDRESS, i, cString(arena, what, texts.get(i)));
    }
    return array;
  }

  public static String encodable(String what, String text) {
    // Encoding would turn it into a question mark, and so into other text.
    if (!UTF_8.newEncoder().canEncode(text)) {
      throw new IllegalArgumentException(what + " contains an unpaired surrogate");
    }
    return text;
  }

  public static <T> int flags(T[] options, ToIntFunction<T> flag) {
    int flags = 0;
    for (T option : options) {
      flags |= flag.applyAsInt(option);
    }
    return flags;
  }

  /** A copy of the UTF-8 text that two fields of a struct give. */
  public static String text(MemorySegment struct, int addressField, int lengthField) {
    MemorySegment bytes = array(struct, addressField, struct.get(JAVA_LONG, lengthField));
    return new String(bytes.toArray(JAVA_BYTE), UTF_8);
  }

  /** The text that a function like TB_Describe writes for a handle, or null if that is not live. */
  public static String printed(Printer function, long handle) {
    long length = function.print(handle, MemorySegment.NULL, 0);
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment text = scratch.allocate(length + 1);
      return length < 0 || function.print(handle, text, length + 1) < 0 ? null : text.getString(0);
    }
  }

  /** The {@code size} bytes that a struct's pointer leads to. */
  public static MemorySegment array(MemorySegment struct, int addressField, long size) {
    return MEMORY.asSlice(struct.get(JAVA_LONG, addressField), size);
  }

  public static long[] longs(long address, int count) {
    long[] values = new long[count];
    for (int i = 0; i < count; i++) {
      values[i] = MEMORY.get(JAVA_LONG, address + (long) i * Long.BYTES);
    }
    return values;
  }

  /** A zeroed struct on the Java heap with its {@code struct_size} set, for critical calls. */
  public static MemorySegment sizedStruct(int size) {
    long[] words = new long[size / Long.BYTES];
    words[0] = size;
    return MemorySegment.ofArray(words);
  }

  /** The same in native memory, for other calls. */
  public static MemorySegment sizedStruct(Arena arena, int size) {
    MemorySegment struct = arena.allocate(size, Long.BYTES);
    struct.set(JAVA_LONG, 0, size);
    return struct;
  }

  /** A Java number for a {@code size_t}, in which a negative one would turn huge. */
  public static long size(String what, long value) {
    if (value < 0) {
      throw new IllegalArgumentException(what + " is negative: " + value);
    }
    return value;
  }

  /** A limit, for which the library would take 0 to mean its default. */
  public static long positive(String what, long value) {
    if (value < 1) {
      throw new IllegalArgumentException(what + " is not positive: " + value);
    }
    return value;
  }

  /** As in java.util.concurrent, a negative timeout does not wait and a huge one is capped. */
  public static long nanos(Duration timeout) {
    return Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
  }
}
