# The programs that bench.py runs. dev.sh configures this project by itself.
cmake_minimum_required(VERSION 3.21)
project(tensorbuf_bench LANGUAGES C CXX)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Werror)

set(TENSORBUF_LIBRARY "" CACHE FILEPATH "libtensorbuf.so")
set(RUNTIMES "" CACHE PATH "The prefix that holds libtensorflow and libonnxruntime; empty for no peers")
set(ONEDNN "" CACHE PATH "The prefix that holds libdnnl")
set(TVM_FFI "" CACHE PATH "The folder of the tvm_ffi Python package")

find_package(benchmark REQUIRED)

# A library of its own, so that the plain getter is called exactly as ours is.
add_library(plain_getter SHARED plain_getter.c)

add_executable(load_time load_time.c)
target_link_libraries(load_time ${CMAKE_DL_LIBS})

add_executable(calls calls.cc)
target_include_directories(calls PRIVATE ${PROJECT_SOURCE_DIR}/../../include)
target_link_libraries(calls benchmark::benchmark ${TENSORBUF_LIBRARY} plain_getter)

if(RUNTIMES)
  target_sources(calls PRIVATE peer_calls.cc)
  target_include_directories(calls SYSTEM PRIVATE
    ${RUNTIMES}/include ${RUNTIMES}/include/onnxruntime/core/session ${TVM_FFI}/include)
  # The runtimes need the prefix's libstdc++, which is newer than the compiler's.
  target_link_directories(calls PRIVATE ${RUNTIMES}/lib ${TVM_FFI}/lib)
  target_link_libraries(calls tensorflow tensorflow_framework onnxruntime tvm_ffi)

  add_library(reorder MODULE reorder.cc)
  target_include_directories(reorder SYSTEM PRIVATE ${ONEDNN}/include)
  target_link_directories(reorder PRIVATE ${ONEDNN}/lib)
  target_link_libraries(reorder dnnl)
endif()
