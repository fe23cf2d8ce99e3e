# The OpenCL plugin. It is a project of its own, built against an installed tensorbuf.
cmake_minimum_required(VERSION 3.21)
project(tensorbuf-opencl LANGUAGES C)

find_package(tensorbuf REQUIRED)
find_package(OpenCL 1.2 REQUIRED)
find_package(Threads REQUIRED)
include(GNUInstallDirs)

add_library(opencl SHARED src/access.c src/delegate.c src/events.c src/status.c)
target_include_directories(opencl PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(opencl PRIVATE CL_TARGET_OPENCL_VERSION=120 _POSIX_C_SOURCE=200809L)
target_compile_options(opencl PRIVATE -Wall -Wextra -Wshadow -pedantic)
target_link_libraries(opencl PUBLIC tensorbuf::tensorbuf OpenCL::OpenCL PRIVATE Threads::Threads)

set(version_script ${PROJECT_SOURCE_DIR}/opencl.map)
set_target_properties(opencl PROPERTIES OUTPUT_NAME tensorbuf_opencl SOVERSION 1
  C_STANDARD 11 C_EXTENSIONS OFF INSTALL_RPATH $ORIGIN LINK_DEPENDS ${version_script})
# Never unloaded: a thread that has just ended a fence is still running our code.
target_link_options(opencl PRIVATE LINKER:--version-script=${version_script}
  LINKER:-Bsymbolic-functions,-z,nodelete,-z,defs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tensorbuf-opencl)
install(TARGETS opencl EXPORT targets)
install(DIRECTORY include/tensorbuf TYPE INCLUDE)
install(EXPORT targets NAMESPACE tensorbuf:: DESTINATION ${package_folder})
install(FILES tensorbuf-opencl-config.cmake DESTINATION ${package_folder})
