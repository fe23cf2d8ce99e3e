# The CMake package of the OpenCL plugin. It defines tensorbuf::opencl.
include(CMakeFindDependencyMacro)
find_dependency(tensorbuf)
find_dependency(OpenCL 1.2)
include("${CMAKE_CURRENT_LIST_DIR}/targets.cmake")
