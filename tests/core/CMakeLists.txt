# GoogleTest on core/, from the inside.
tensorbuf_find_package(GTest libgtest-dev)

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
add_executable(core_test ${tests})
target_compile_options(core_test PRIVATE -O0)
target_link_libraries(core_test PRIVATE tensorbuf_objects GTest::gtest_main)
# clang-tidy cannot read GCC's precompiled headers, and never looks at a sanitizer's build.
if(TENSORBUF_SANITIZE)
  target_precompile_headers(core_test PRIVATE <gtest/gtest.h>)
endif()
add_test(NAME core COMMAND core_test --gtest_brief=1)
