cmake_minimum_required(VERSION 3.21)

file(READ include/tensorbuf/version.h version_header)
string(REGEX MATCH "MAJOR = ([0-9]+).*MINOR = ([0-9]+).*PATCH = ([0-9]+)" _ "${version_header}")
project(tensorbuf VERSION ${CMAKE_MATCH_1}.${CMAKE_MATCH_2}.${CMAKE_MATCH_3} LANGUAGES C CXX)

option(TENSORBUF_BUILD_TESTS "Build the tests and the examples" OFF)
option(TENSORBUF_INSTALL "Install the libraries, headers and package files" ${PROJECT_IS_TOP_LEVEL})
option(TENSORBUF_WERROR "Treat warnings as errors" OFF)
set(TENSORBUF_SANITIZE "" CACHE STRING "The value of -fsanitize=, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${TENSORBUF_WERROR}>:-Werror>)
if(TENSORBUF_SANITIZE)
  add_compile_options(-fsanitize=${TENSORBUF_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TENSORBUF_SANITIZE})
endif()

include(cmake/dependencies.cmake)
tensorbuf_find_header(HIGHWAY hwy/highway.h libhwy-dev)
tensorbuf_find_header(RAPIDJSON rapidjson/reader.h rapidjson-dev)
tensorbuf_find_header(PROTOZERO protozero/pbf_reader.hpp libprotozero-dev)
tensorbuf_find_header(FLATBUFFERS flatbuffers/flatbuffers.h libflatbuffers-dev)
tensorbuf_find_header(ZLIB zlib.h zlib1g-dev)
include(cmake/system.cmake)

set(instruction_sets core/kernels/simd/instruction_sets.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sources.txt ${instruction_sets})
file(STRINGS sources.txt sources REGEX "^[^#]")
list(FILTER sources EXCLUDE REGEX "^core/(os|port)/(${other_systems})/")
set(vector_sources ${sources})
list(FILTER vector_sources INCLUDE REGEX "/simd/vector/")
list(FILTER sources EXCLUDE REGEX "/simd/vector/")

# Compiled once for both libraries. The tests of core/ link it to reach what is hidden.
add_library(tensorbuf_objects OBJECT ${sources})
target_include_directories(tensorbuf_objects PUBLIC . include)
target_include_directories(tensorbuf_objects SYSTEM PUBLIC
  ${HIGHWAY_INCLUDE} ${RAPIDJSON_INCLUDE} ${PROTOZERO_INCLUDE} ${FLATBUFFERS_INCLUDE}
  ${ZLIB_INCLUDE})
target_link_libraries(tensorbuf_objects PUBLIC ${libraries})
target_compile_options(tensorbuf_objects PRIVATE -fvisibility=hidden -fvisibility-inlines-hidden
  -ffunction-sections -ffp-contract=off ${system_flags})
# Each folder is one unit, which compiles several times faster. So file-local names must differ
# within a folder. -DCMAKE_UNITY_BUILD=OFF compiles each file alone.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set_target_properties(tensorbuf_objects PROPERTIES UNITY_BUILD ON)
endif()
set_target_properties(tensorbuf_objects PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  # A source with options of its own would be left out of its unit, so the unit gets them.
  set(unit ${PROJECT_BINARY_DIR}/CMakeFiles/tensorbuf_objects.dir/Unity/unity_${group}_cxx.cxx)
  # Code that mostly walks headers or waits for the system is kept small, and only code that
  # allocates, or loops over elements, gets -O3. meson.build has the same lists.
  if(folder MATCHES "^core/(devices|os/.*|formats(/(npy|npz|onnx|pytorch|shards|tflite|zip))?)$")
    set_source_files_properties(${unit} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
  elseif(NOT folder MATCHES "^(capi|core/(base|memory|kernels.*|formats/common))$")
    set_source_files_properties(${unit} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
  endif()
endforeach()

include(cmake/instruction_sets.cmake)

add_library(tensorbuf SHARED $<TARGET_OBJECTS:tensorbuf_objects> ${vector_objects})
add_library(tensorbuf_static STATIC $<TARGET_OBJECTS:tensorbuf_objects> ${vector_objects})
foreach(library tensorbuf tensorbuf_static)
  add_library(tensorbuf::${library} ALIAS ${library})
  target_include_directories(${library} INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${library} PRIVATE ${libraries})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tensorbuf
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endforeach()

set_target_properties(tensorbuf PROPERTIES SOVERSION 1 LINK_DEPENDS ${export_list})
target_link_options(tensorbuf PRIVATE ${link_flags})
if(WIN32)
  set_target_properties(tensorbuf PROPERTIES PREFIX "")
endif()

include(cmake/install.cmake)

if(TENSORBUF_BUILD_TESTS)
  enable_testing()
  find_package(Threads REQUIRED)
  add_subdirectory(tests)
  add_subdirectory(docs/examples)
endif()
