# Failing allocations and system calls. The program's own symbols take the place of glibc's.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(faults_test ${sources})
set_target_properties(faults_test PROPERTIES ENABLE_EXPORTS ON)
target_include_directories(faults_test SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE} ${ZLIB_INCLUDE})
target_link_libraries(faults_test PRIVATE abi_calls Catch2::Catch2WithMain ${ZLIB_LIBRARY})
target_precompile_headers(faults_test PRIVATE <algorithm> <filesystem> <fstream> <functional> <map>)

add_test(NAME abi_faults COMMAND faults_test "~[imports]")
# The longest test starts first.
set_tests_properties(abi_faults PROPERTIES COST 100)
add_test(NAME abi_imports COMMAND faults_test --warn NoTests "[imports]")

add_library(faults_module MODULE module.c)
add_dependencies(faults_test faults_module)
target_compile_definitions(faults_test PRIVATE MODULE_PATH="$<TARGET_FILE:faults_module>")
