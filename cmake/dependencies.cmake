# Finding dependencies, with errors that say what to install.

# Sets ${name}_INCLUDE to the folder that holds `header`.
function(tensorbuf_find_header name header package)
  find_path(${name}_INCLUDE ${header})
  if(NOT ${name}_INCLUDE)
    message(FATAL_ERROR "tensorbuf needs ${header}: install ${package} (Debian, Ubuntu) or its "
                        "equivalent, or set ${name}_INCLUDE.")
  endif()
endfunction()

# Sets ${name}_LIBRARY to the path of `library`.
function(tensorbuf_find_library name library package)
  find_library(${name}_LIBRARY ${library})
  if(NOT ${name}_LIBRARY)
    message(FATAL_ERROR "tensorbuf needs the library ${library}: install ${package} (Debian, "
                        "Ubuntu) or its equivalent, or set ${name}_LIBRARY.")
  endif()
endfunction()

macro(tensorbuf_find_package name package)
  find_package(${name} QUIET)
  if(NOT ${name}_FOUND)
    message(FATAL_ERROR "tensorbuf needs ${name}: install ${package} (Debian, Ubuntu) or its "
                        "equivalent.")
  endif()
endmacro()
