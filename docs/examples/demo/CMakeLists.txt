# The C half of `./dev demo`, as a test. run.sh builds the same two files with plain `cc`.
add_executable(demo_host host.c)
target_include_directories(demo_host PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(demo_host PRIVATE ${CMAKE_DL_LIBS})

add_library(demo_plugin MODULE plugin.c)
target_link_libraries(demo_plugin PRIVATE tensorbuf::tensorbuf)

add_test(NAME example_demo
  COMMAND demo_host $<TARGET_FILE:tensorbuf> $<TARGET_FILE:demo_plugin> ../model.safetensors)
set_tests_properties(example_demo PROPERTIES FIXTURES_REQUIRED example_sample)
