cmake_minimum_required(VERSION 3.21)
project(spy LANGUAGES C)

find_package(OpenCL 1.2 REQUIRED)
add_library(spy SHARED spy.c)
target_compile_definitions(spy PRIVATE CL_TARGET_OPENCL_VERSION=120 _GNU_SOURCE)
target_link_libraries(spy PRIVATE OpenCL::OpenCL ${CMAKE_DL_LIBS})
# The spy names none of the loader's symbols, but finds them behind its own.
target_link_options(spy PRIVATE LINKER:--no-as-needed)
