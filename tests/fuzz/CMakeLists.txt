# The fuzzers, which run.sh builds with Clang. Other configurations only list the sources, for
# clang-tidy.
add_library(fuzz_parsers OBJECT EXCLUDE_FROM_ALL checks.cc formats.cc main.cc opening.cc sparsity.cc)
target_link_libraries(fuzz_parsers PRIVATE tensorbuf_objects)
target_compile_options(fuzz_parsers PRIVATE -Wno-missing-field-initializers)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  target_compile_options(tensorbuf_objects PUBLIC
    -fsanitize-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/ignorelist.txt)
  # Only the library's edges guide the search.
  target_compile_options(fuzz_parsers PRIVATE -fno-sanitize=fuzzer-no-link)
  foreach(name parsers api)
    add_executable(${name}_fuzzer EXCLUDE_FROM_ALL)
    target_link_libraries(${name}_fuzzer PRIVATE fuzz_${name} tensorbuf_objects)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()
