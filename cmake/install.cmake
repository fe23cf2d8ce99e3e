# What users of the library get, and what `cmake --install` installs. meson.build does the same.

# The target already has the zlib that was found, which may be in no folder that the linker knows.
string(REPLACE "-lz " "" runtime_libs "${static_libs}")
target_link_libraries(tensorbuf_static INTERFACE ${runtime_libs})

if(NOT TENSORBUF_INSTALL)
  return()
endif()

include(GNUInstallDirs)
install(TARGETS tensorbuf tensorbuf_static)
install(DIRECTORY include/tensorbuf TYPE INCLUDE)

# Meson fills the same templates, so that users get one package whichever system built it.
function(tensorbuf_install_template name folder)
  set(version ${PROJECT_VERSION})
  file(RELATIVE_PATH includedir_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR}
       ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/${name}.in package/${name} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder})
endfunction()

tensorbuf_install_template(tensorbuf.pc pkgconfig)
tensorbuf_install_template(tensorbuf-config.cmake cmake/tensorbuf)
tensorbuf_install_template(tensorbuf-config-version.cmake cmake/tensorbuf)
