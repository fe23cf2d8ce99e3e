# Catch2 on the C ABI, through the shared library and the public headers alone.

add_executable(debug_scenarios debug_scenarios.c)
target_compile_options(debug_scenarios PRIVATE -O0)
target_link_libraries(debug_scenarios PRIVATE tensorbuf)
set_target_properties(debug_scenarios PROPERTIES ENABLE_EXPORTS ON)
# The words of the command that runs it, as the inside of a list of C strings.
set(debug_scenarios_command ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:debug_scenarios>)
if(WIN32)
  set(debug_scenarios_command $<TARGET_FILE:debug_scenarios>)
  target_link_options(debug_scenarios PRIVATE LINKER:--export-all-symbols)
endif()
list(JOIN debug_scenarios_command "\",\"" debug_scenarios_command)

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
add_executable(capi_test support.cc ${tests})
target_include_directories(capi_test PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(capi_test SYSTEM PRIVATE ${ZLIB_INCLUDE})
target_compile_options(capi_test PRIVATE -O0 -Wno-missing-field-initializers)
target_compile_definitions(capi_test PRIVATE CATCH_CONFIG_FAST_COMPILE
  "DEBUG_SCENARIOS=\"${debug_scenarios_command}\"")
target_link_libraries(capi_test PRIVATE tensorbuf Catch2::Catch2WithMain Threads::Threads
  ${ZLIB_LIBRARY})
add_dependencies(capi_test debug_scenarios)
target_precompile_headers(capi_test PRIVATE <catch2/catch.hpp> <filesystem> <fstream> <thread>)

add_test(NAME capi COMMAND capi_test --warn NoAssertions "~[fork]~[capacity]")
# A sanitizer's own allocator can deadlock in the child of a process with busy threads, and its
# shadow memory would multiply the gigabyte that a full handle table takes.
if(NOT TENSORBUF_SANITIZE)
  add_test(NAME capi_capacity COMMAND capi_test --warn NoTests "[capacity]")
endif()
if(NOT TENSORBUF_SANITIZE AND NOT WIN32)
  add_test(NAME capi_fork COMMAND capi_test --warn NoTests "[fork]~[child-threads]")
  add_test(NAME capi_fork_threads COMMAND capi_test --warn NoTests "[child-threads]")
endif()
