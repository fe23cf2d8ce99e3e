# The library as a foreign function interface meets it: loaded by dlopen, called through libffi.
tensorbuf_find_package(Python3 python3)
tensorbuf_find_header(FFI ffi.h libffi-dev)
tensorbuf_find_library(FFI ffi libffi-dev)

set(python_with_api ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tools
  ${Python3_EXECUTABLE} -B)
add_custom_command(OUTPUT functions.inc
  DEPENDS list_functions.py ${PROJECT_SOURCE_DIR}/api/tensorbuf.json
  COMMAND ${python_with_api} ${CMAKE_CURRENT_SOURCE_DIR}/list_functions.py functions.inc)
add_custom_target(abi_functions DEPENDS functions.inc)

add_library(abi_calls STATIC arguments.cc call.cc library.cc objects.cc)
add_dependencies(abi_calls abi_functions tensorbuf)
target_include_directories(abi_calls PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include
  ${CMAKE_CURRENT_BINARY_DIR} ${FFI_INCLUDE})
target_compile_options(abi_calls PUBLIC -O0 -Wno-missing-field-initializers)
target_compile_definitions(abi_calls PUBLIC CATCH_CONFIG_FAST_COMPILE
  LIBRARY_PATH="$<TARGET_FILE:tensorbuf>")
target_link_libraries(abi_calls PUBLIC Threads::Threads ${FFI_LIBRARY} ${CMAKE_DL_LIBS})

add_executable(abi_test abi_test.cc struct_size_test.cc)
target_link_libraries(abi_test PRIVATE abi_calls Catch2::Catch2WithMain)
add_test(NAME abi COMMAND abi_test --warn NoAssertions)

# A sanitizer takes over malloc and the system calls, and adds symbols and dependencies of its own.
if(NOT TENSORBUF_SANITIZE)
  add_subdirectory(faults)
  add_test(NAME abi_binary COMMAND ${python_with_api}
    ${CMAKE_CURRENT_SOURCE_DIR}/binary_test.py $<TARGET_FILE:tensorbuf>)
endif()
