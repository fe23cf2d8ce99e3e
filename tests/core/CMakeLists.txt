# GoogleTest on core/, from the inside.

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
if(WIN32)
  list(FILTER tests EXCLUDE REGEX "/linux_")
endif()
add_executable(core_test ${tests})
target_compile_options(core_test PRIVATE -O0)
target_link_libraries(core_test PRIVATE tensorbuf_objects GTest::gtest_main)
target_precompile_headers(core_test PRIVATE <gtest/gtest.h>)
add_test(NAME core COMMAND core_test --gtest_brief=1)
