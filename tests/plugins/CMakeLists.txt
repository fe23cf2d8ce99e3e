# The hosts, and the plugin as their own compiler builds it. run.sh adds the other plugins and runs
# them all, outside ctest: sanitizers and emulators change how a process loads, forks and ends.
add_compile_options(-O0 -Wno-missing-field-initializers)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
link_libraries(Threads::Threads ${CMAKE_DL_LIBS})
add_custom_target(plugin_hosts)

add_library(gcc_plugin MODULE EXCLUDE_FROM_ALL cpp_plugin.cc)
target_link_libraries(gcc_plugin PRIVATE tensorbuf)

foreach(host callbacks exiting forking self_holding sharing two_copies)
  add_executable(${host} EXCLUDE_FROM_ALL ${host}.cc)
  target_link_libraries(${host} PRIVATE tensorbuf)
  # As many hosts do. The loader then offers the plugin the host's copy of each inline function.
  set_target_properties(${host} PROPERTIES ENABLE_EXPORTS ON)
  add_dependencies(plugin_hosts ${host})
endforeach()

add_executable(unloading EXCLUDE_FROM_ALL unloading.cc)
target_compile_options(unloading PRIVATE -fno-exceptions)
target_link_options(unloading PRIVATE LINKER:--as-needed)
add_executable(crowded EXCLUDE_FROM_ALL crowded.cc)
add_dependencies(plugin_hosts unloading crowded gcc_plugin)
