# The kernels' tests and only what they need, for a processor whose libraries are not installed.
cmake_minimum_required(VERSION 3.21)
project(tensorbuf_cross LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(GTEST /usr/src/googletest/googletest)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)

file(GLOB kernels CONFIGURE_DEPENDS ${root}/core/kernels/*.cc)
file(GLOB support CONFIGURE_DEPENDS
  ${root}/core/base/*.cc ${root}/core/os/*.cc ${root}/core/memory/*.cc ${root}/core/tensor/*.cc)
file(GLOB tests CONFIGURE_DEPENDS ${root}/tests/core/kernels_*_test.cc)

add_executable(kernels_test
  ${kernels} ${support} ${tests} ${GTEST}/src/gtest-all.cc ${GTEST}/src/gtest_main.cc)
target_include_directories(kernels_test PRIVATE ${root} ${root}/include)
target_include_directories(kernels_test SYSTEM PRIVATE ${GTEST} ${GTEST}/include)
target_compile_options(kernels_test PRIVATE -Wall -Wextra -Wshadow -Werror -ffp-contract=off)
# Only the code under test is compiled as in a release.
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "-O3;-DNDEBUG")
