package tensorbuf;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;

/** Runs other programs for the tests. */
final class Processes {
  static final Path ROOT = Path.of(System.getProperty("tensorbuf.root")).normalize();

  private Processes() {}

  /** The standard output of a program, which must succeed. */
  static String run(Path folder, Object... command) throws IOException, InterruptedException {
    Path errors = Files.createTempFile(folder, "errors", ".txt");
    Process process =
        new ProcessBuilder(Arrays.stream(command).map(Object::toString).toList())
            .directory(folder.toFile())
            .redirectError(errors.toFile())
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertEquals(0, process.waitFor(), output + Files.readString(errors));
    return output;
  }

  /** The same for a new JVM with this one's class path. */
  static String java(Path folder, Object... arguments) throws IOException, InterruptedException {
    return run(folder, javaCommand(arguments).toArray());
  }

  static Stream<Object> javaCommand(Object... arguments) {
    Stream<Object> java =
        Stream.of(
            Path.of(System.getProperty("java.home"), "bin", "java"),
            "--enable-native-access=ALL-UNNAMED",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            System.getProperty("java.class.path"));
    return Stream.concat(java, Arrays.stream(arguments));
  }
}
