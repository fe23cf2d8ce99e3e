cmake_minimum_required(VERSION 3.21)
project(example LANGUAGES C)

find_package(tensorbuf-opencl REQUIRED)
add_executable(example square.c)
target_compile_definitions(example PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(example PRIVATE tensorbuf::opencl)
