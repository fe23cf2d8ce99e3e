# For abidiff: the release library, but with the entry points compiled again to describe their types.
file(GLOB entry_points CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/capi/*.cc)
add_library(tensorbuf_with_dwarf SHARED EXCLUDE_FROM_ALL ${entry_points})
target_include_directories(tensorbuf_with_dwarf PRIVATE
  $<TARGET_PROPERTY:tensorbuf_objects,INCLUDE_DIRECTORIES>)
target_compile_options(tensorbuf_with_dwarf PRIVATE -O0 -g -fvisibility=hidden)
target_link_libraries(tensorbuf_with_dwarf PRIVATE tensorbuf_static)
target_link_options(tensorbuf_with_dwarf PRIVATE LINKER:--version-script=${export_list})
set_target_properties(tensorbuf_with_dwarf PROPERTIES
  LINK_DEPENDS ${export_list} EXPORT_COMPILE_COMMANDS OFF)

# The same for the OpenCL library, whose own project wants an installed tensorbuf.
set(opencl ${PROJECT_SOURCE_DIR}/bindings/opencl)
file(GLOB opencl_sources CONFIGURE_DEPENDS ${opencl}/src/*.c)
add_library(tensorbuf_opencl_with_dwarf SHARED EXCLUDE_FROM_ALL ${opencl_sources})
target_include_directories(tensorbuf_opencl_with_dwarf PRIVATE ${opencl}/include)
target_compile_definitions(tensorbuf_opencl_with_dwarf PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_compile_options(tensorbuf_opencl_with_dwarf PRIVATE -O0 -g)
target_link_libraries(tensorbuf_opencl_with_dwarf PRIVATE tensorbuf)
target_link_options(tensorbuf_opencl_with_dwarf PRIVATE
  LINKER:--version-script=${opencl}/opencl.map)
set_target_properties(tensorbuf_opencl_with_dwarf PROPERTIES
  LINK_DEPENDS ${opencl}/opencl.map EXPORT_COMPILE_COMMANDS OFF)
