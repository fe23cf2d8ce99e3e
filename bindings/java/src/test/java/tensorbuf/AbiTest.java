package tensorbuf;

import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Holds the package's copy of the C ABI against the headers. */
class AbiTest {
  private static final Path SOURCES =
      Processes.ROOT.resolve("bindings/java/src/main/java/tensorbuf");
  private static final Path GENERATED = Processes.ROOT.resolve("build/include");
  private static final Pattern BINDING =
      Pattern.compile(
          "Native\\.(function|critical|getter|longFunction)\\(\\s*\"(TB_\\w+)\"([^)]*)\\)");
  private static final Pattern NARROW = Pattern.compile("\\s*(u?int32_t|TB_Status)\\b[^*]*");

  /** The prefix of each enum's names in C. */
  private static final Map<Class<? extends Enum<?>>, String> ENUMS =
      Map.of(
          Access.class,
          "TB_ACCESS_",
          Arrow.Option.class,
          "TB_ARROW_",
          AllocationType.class,
          "TB_ALLOCATION_",
          CastOption.class,
          "TB_COPY_",
          DataType.class,
          "TB_",
          DataType.Numbering.class,
          "TB_SYSTEM_",
          TensorFile.Option.class,
          "TB_OPEN_",
          TensorWriter.Format.class,
          "TB_FORMAT_",
          TensorWriter.Option.class,
          "TB_SAVE_");

  /** The types that the package's upcalls have. */
  private static final String CALLBACKS =
      """
      TB_Deallocator loan = (void (*)(void*, size_t, void*))0;
      TB_Buffer buffer = {.data_deallocator = (void (*)(void*, size_t))0};
      TB_AllocatorSpec spec = {
          .allocate = (int32_t (*)(size_t, size_t, void*, void**, size_t*))0,
          .deallocate = (void (*)(void*, size_t, size_t, void*))0,
          .destroy = (void (*)(void*))0};
      TB_DelegateSpec delegate = {
          .allocate = (int32_t (*)(size_t, void*, int64_t*))0,
          .copy_from = (int32_t (*)(TB_DelegateCopy*, void*))0,
          .copy_to = (int32_t (*)(TB_DelegateCopy*, void*))0,
          .free_buffer = (void (*)(int64_t, void*))0,
          .destroy = (void (*)(void*))0};
      """;

  @Test
  void constantsLayoutsAndCallbacksMatch(@TempDir Path folder) throws Exception {
    List<String> source = new ArrayList<>(List.of("#include <tensorbuf/tensorbuf.h>", CALLBACKS));
    for (Field constant : numbers(Abi.class)) {
      source.add(equality("TB_" + constant.getName(), constant.getInt(null)));
    }
    for (Class<?> struct : Abi.class.getDeclaredClasses()) {
      String type = "TB_" + struct.getSimpleName();
      for (Field field : numbers(struct)) {
        String name = field.getName().toLowerCase(Locale.ROOT);
        String measure = name.equals("size") ? "sizeof(%s)" : "offsetof(%s, %s)";
        source.add(
            equality(measure.formatted(type, name.replace("_field", "")), field.getInt(null)));
      }
    }
    for (Class<? extends Enum<?>> type : ENUMS.keySet()) {
      Field number = numbers(type).getFirst();
      assertFalse(Modifier.isStatic(number.getModifiers()));
      number.setAccessible(true);
      for (Enum<?> value : type.getEnumConstants()) {
        source.add(equality(ENUMS.get(type) + value.name(), number.getInt(value)));
      }
    }
    Path file = Files.write(folder.resolve("abi.c"), source);
    Processes.run(
        folder, "cc", "-fsyntax-only", "-Werror", "-I" + Processes.ROOT.resolve("include"), file);
  }

  @Test
  void functionsHaveTheDeclaredWidths() throws IOException {
    String declarations = Files.readString(GENERATED.resolve("tensorbuf/tensorbuf.cdef"));
    List<MatchResult> bindings = new ArrayList<>();
    try (Stream<Path> files = Files.list(SOURCES)) {
      for (Path file : files.toList()) {
        BINDING.matcher(Files.readString(file)).results().forEach(bindings::add);
      }
    }
    assertFalse(bindings.isEmpty());
    for (MatchResult binding : bindings) {
      String name = binding.group(2);
      Matcher declared = Pattern.compile("(.*)\\b" + name + "\\(([^)]*)\\)").matcher(declarations);
      assertTrue(declared.find(), name);
      String result = binding.group(1).matches("getter|longFunction") ? "JAVA_LONG" : "JAVA_INT";
      assertEquals(
          Arrays.stream((declared.group(1) + "," + declared.group(2)).split(","))
              .filter(type -> !type.equals("void"))
              .map(type -> NARROW.matcher(type).matches() ? "JAVA_INT" : "JAVA_LONG")
              .collect(joining(",")),
          result + binding.group(3).replaceAll("\\s", "").replace("ADDRESS", "JAVA_LONG"),
          name);
    }
  }

  private static List<Field> numbers(Class<?> type) {
    return Arrays.stream(type.getDeclaredFields()).filter(f -> f.getType() == int.class).toList();
  }

  private static String equality(String expression, int value) {
    return "_Static_assert(%s == %d, \"%1$s differs in Java\");".formatted(expression, value);
  }
}
