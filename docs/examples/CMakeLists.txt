# Every example is built and run as a test. A single file here needs no entry of its own, and finds
# the demo's sample at model.safetensors.
add_test(NAME example_sample
  COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/demo/make_sample.py model.safetensors)
set_tests_properties(example_sample PROPERTIES FIXTURES_SETUP example_sample)

file(GLOB examples CONFIGURE_DEPENDS *.c *.cc)
if(WIN32)
  list(FILTER examples EXCLUDE REGEX unix_socket)
endif()
foreach(source ${examples})
  get_filename_component(name ${source} NAME)
  string(MAKE_C_IDENTIFIER example_${name} name)
  add_executable(${name} ${source})
  # The oldest standard that tensorbuf.hpp promises to work with.
  set_target_properties(${name} PROPERTIES CXX_STANDARD 17)
  target_link_libraries(${name} PRIVATE tensorbuf::tensorbuf Threads::Threads)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED example_sample)
endforeach()

add_subdirectory(demo)
add_subdirectory(reload)
