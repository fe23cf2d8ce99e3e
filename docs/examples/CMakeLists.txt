# Every example is built and run as a test. A single file here needs no entry of its own.
file(GLOB examples CONFIGURE_DEPENDS *.c *.cc)
foreach(source ${examples})
  get_filename_component(name ${source} NAME)
  string(MAKE_C_IDENTIFIER example_${name} name)
  add_executable(${name} ${source})
  # The oldest standard that tensorbuf.hpp promises to work with.
  set_target_properties(${name} PROPERTIES CXX_STANDARD 17)
  target_link_libraries(${name} PRIVATE tensorbuf::tensorbuf)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_subdirectory(demo)
add_subdirectory(reload)
