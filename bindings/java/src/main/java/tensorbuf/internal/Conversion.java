package tensorbuf.internal;

import static java.lang.foreign.ValueLayout.ADDRESS;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.function.BiConsumer;

/** The callbacks of one TB_ConvertFile, which run on the thread that calls it. */
public final class Conversion {
  private final BiConsumer<Long, Long> listener;
  private final List<String> warnings = new ArrayList<>();
  private Throwable thrown;

  public Conversion(BiConsumer<Long, Long> listener) {
    this.listener = listener;
  }

  public MemorySegment toStruct(Arena arena, MemorySegment saveOptions) {
    MethodHandles.Lookup lookup = MethodHandles.lookup();
    MemorySegment struct = Native.sizedStruct(arena, Abi.ConvertOptions.SIZE);
    struct.set(ADDRESS, Abi.ConvertOptions.SAVE, saveOptions);
    struct.set(
        ADDRESS,
        Abi.ConvertOptions.PROGRESS,
        Native.upcall(arena, lookup, this, "progress", Abi.ConvertOptions.PROGRESS_TYPE));
    struct.set(
        ADDRESS,
        Abi.ConvertOptions.WARNING,
        Native.upcall(arena, lookup, this, "warning", Abi.ConvertOptions.WARNING_TYPE));
    return struct;
  }

  /** The warnings, or else what went wrong. */
  public List<String> finish(Path target, long status) throws IOException {
    if (thrown != null) {
      throw Native.unchecked(thrown);
    }
    if (Status.code((int) status) == Abi.CODE_DATA_LOSS) {
      Status.checkOpen(status);
    }
    Status.checkSave(target, status);
    return List.copyOf(warnings);
  }

  private int progress(long done, long total, long arg) {
    try {
      if (Thread.currentThread().isInterrupted()) {
        throw new CancellationException("the thread was interrupted while it converted a file");
      }
      listener.accept(done, total);
      return 0;
    } catch (Throwable e) {
      thrown = e;
      return Abi.CODE_CANCELLED;
    }
  }

  private void warning(long text, long arg) {
    Callbacks.runGuarded(() -> warnings.add(Native.text(text)));
  }
}
