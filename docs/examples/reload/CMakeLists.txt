add_executable(reload_host host.c)
add_library(reload_plugin MODULE plugin.c)
target_link_libraries(reload_host PRIVATE tensorbuf::tensorbuf ${CMAKE_DL_LIBS})
target_link_libraries(reload_plugin PRIVATE tensorbuf::tensorbuf)
add_test(NAME example_reload
  COMMAND reload_host $<TARGET_FILE:reload_plugin> ${CMAKE_CURRENT_BINARY_DIR})
