package tensorbuf.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.URLDecoder;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;

/** Gives C the file that {@link Files} would use for a path, whatever the locale. */
public final class NativePaths {
  private static final Path ROOT = Path.of("/");

  private NativePaths() {}

  public static MemorySegment cString(Arena arena, Path path) {
    if (path.getFileSystem() != FileSystems.getDefault()) {
      throw new UnsupportedOperationException(path.toUri() + " is not on the default file system");
    }
    if (Native.IS_WINDOWS) {
      return arena.allocateFrom(path.toAbsolutePath().toString());
    }
    boolean staysRelative = !path.isAbsolute() && !hasAnotherWorkingFolder();
    // A path's text loses the bytes that the locale cannot decode. Only its URI has them all.
    String escaped = (staysRelative ? ROOT.resolve(path) : path).toUri().getRawPath();
    // A folder's URI gains a slash, and the decoder would take a plus for a space.
    escaped = escaped.replaceFirst("(?<=.)/$", "").replace("+", "%2B");
    String bytes = URLDecoder.decode(escaped.substring(staysRelative ? 1 : 0), ISO_8859_1);
    return arena.allocateFrom(JAVA_BYTE, (bytes + '\0').getBytes(ISO_8859_1));
  }

  /** Whether user.dir has moved Java's relative paths away from the process's. */
  private static boolean hasAnotherWorkingFolder() {
    try {
      return !Files.isSameFile(Path.of("."), Path.of("/proc/self/cwd"));
    } catch (IOException unknown) {
      return false;
    }
  }
}
