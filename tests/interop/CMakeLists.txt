# The tests and examples that use a runtime's C API. dev.sh configures this project by itself.
cmake_minimum_required(VERSION 3.21)
project(tensorbuf_interop LANGUAGES C CXX)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Werror)

set(RUNTIMES "" CACHE PATH "The prefix that holds libtensorflow and libonnxruntime")
set(TENSORBUF_LIBRARY "" CACHE FILEPATH "libtensorbuf.so")
set(TFLITE "" CACHE PATH "The folder with TensorFlow Lite's headers and library")
set(MODELS "" CACHE PATH "The folder that make_models.py filled")
set(root ${PROJECT_SOURCE_DIR}/../..)

find_package(GTest REQUIRED)
enable_testing()

include_directories(${root}/include)
include_directories(SYSTEM ${RUNTIMES}/include ${RUNTIMES}/include/onnxruntime/core/session)
# The runtimes need the prefix's libstdc++, which is newer than the compiler's.
link_directories(${RUNTIMES}/lib)
link_libraries(${TENSORBUF_LIBRARY})

set(tensorflow_libraries tensorflow tensorflow_framework)
set(onnxruntime_libraries onnxruntime)
foreach(runtime tensorflow onnxruntime)
  add_executable(${runtime}_test ${runtime}_test.cc)
  target_link_libraries(${runtime}_test GTest::gtest_main ${${runtime}_libraries})
  add_test(NAME ${runtime} COMMAND ${runtime}_test)

  add_executable(${runtime}_example ${root}/docs/examples/runtimes/${runtime}_example.c)
  target_link_libraries(${runtime}_example ${${runtime}_libraries})
endforeach()
target_compile_definitions(onnxruntime_test PRIVATE MODELS="${MODELS}")

add_executable(bridges_test bridges_test.cc)
target_include_directories(bridges_test SYSTEM PRIVATE ${TFLITE}/headers /usr/include/eigen3 /usr/include/opencv4)
target_link_directories(bridges_test PRIVATE ${TFLITE})
target_link_libraries(bridges_test GTest::gtest_main ${tensorflow_libraries} onnxruntime jnitensorflowlite opencv_core)
target_compile_definitions(bridges_test PRIVATE MODELS="${MODELS}")
add_test(NAME bridges COMMAND bridges_test)

add_test(NAME tensorflow_example COMMAND tensorflow_example)
add_test(NAME onnxruntime_example COMMAND onnxruntime_example ${MODELS}/square.onnx)
