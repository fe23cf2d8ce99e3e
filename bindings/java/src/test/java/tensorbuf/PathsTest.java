package tensorbuf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which file a path names. The shell, which sees bytes, is the judge. */
class PathsTest {
  @TempDir Path folder;

  /** Saves, opens and maps a relative path, given as the escaped bytes of a URI. */
  static final class User {
    public static void main(String[] args) throws IOException {
      Path path = Path.of(URI.create("file:///" + args[0])).getFileName();
      try (TFloat32 tensor = Tensor.of(TFloat32.class, Shape.scalar())) {
        TensorFile.save(path, Map.of("größe", tensor));
      }
      try (TensorFile file = TensorFile.open(path);
          Storage bytes = Storage.map(path)) {
        assertEquals(List.of("größe"), file.names());
        System.out.write(bytes.data().toArray(JAVA_BYTE));
        System.out.flush();
      }
    }
  }

  /** What {@link User} mapped, when it is started at the end of the script. */
  private String runAfter(String script, String javaOption, String escapedName) throws Exception {
    Stream<Object> shell = Stream.of("sh", "-c", script + " \"$@\"", "sh");
    Stream<Object> java = Processes.javaCommand(javaOption, User.class.getName(), escapedName);
    return Processes.run(folder, Stream.concat(shell, java).toArray());
  }

  /** The name is in printf's notation. */
  private String contentsOf(String name) throws Exception {
    return Processes.run(folder, "sh", "-c", "cat \"$(printf \"$1\")\"", "sh", name);
  }

  @Test
  void nameKeepsItsBytesInAnAsciiLocale() throws Exception {
    String mapped = runAfter("LC_ALL=C", "-ea", "gr%C3%B6%C3%9Fe%20+%25.safetensors");
    assertEquals(contentsOf("gr\\303\\266\\303\\237e +%%.safetensors"), mapped);
  }

  @Test
  void latin1NameKeepsItsBytesInAUtf8Locale() throws Exception {
    String mapped = runAfter("LC_ALL=C.UTF-8", "-ea", "gr%F6%DFe.safetensors");
    assertEquals(contentsOf("gr\\366\\337e.safetensors"), mapped);
  }

  @Test
  void relativePathWorksInAFolderThatTheLocaleCannotSpell() throws Exception {
    String enter = "name=$(printf '\\303\\266') && mkdir $name && cd $name && LC_ALL=C";
    String mapped = runAfter(enter, "-ea", "a.safetensors");
    assertEquals(contentsOf("\\303\\266/a.safetensors"), mapped);
  }

  @Test
  void relativePathStartsWhereJavasOwnDo() throws Exception {
    Path other = Files.createDirectory(folder.resolve("other"));
    String mapped = runAfter("", "-Duser.dir=" + other, "a.safetensors");
    assertEquals(contentsOf("other/a.safetensors"), mapped);
  }
}
