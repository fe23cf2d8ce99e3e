# Finding dependencies, with errors that say what to install. The cache entries have a prefix,
# since a parent project shares the cache, and FindZLIB has a ZLIB_LIBRARY of its own.

# Sets ${name}_INCLUDE to the folder that holds `header`.
function(tensorbuf_find_header name header package)
  # The source archive of a release brings the header-only libraries along.
  find_path(TENSORBUF_${name}_INCLUDE ${header} PATHS ${PROJECT_SOURCE_DIR}/third_party
            NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  find_path(TENSORBUF_${name}_INCLUDE ${header})
  if(NOT TENSORBUF_${name}_INCLUDE)
    message(FATAL_ERROR "tensorbuf needs ${header}: install ${package} (Debian, Ubuntu) or its "
                        "equivalent, or set TENSORBUF_${name}_INCLUDE.")
  endif()
  set(${name}_INCLUDE ${TENSORBUF_${name}_INCLUDE} PARENT_SCOPE)
endfunction()

# Sets ${name}_LIBRARY to the path of `library`.
function(tensorbuf_find_library name library package)
  find_library(TENSORBUF_${name}_LIBRARY ${library})
  if(NOT TENSORBUF_${name}_LIBRARY)
    message(FATAL_ERROR "tensorbuf needs the library ${library}: install ${package} (Debian, "
                        "Ubuntu) or its equivalent, or set TENSORBUF_${name}_LIBRARY.")
  endif()
  set(${name}_LIBRARY ${TENSORBUF_${name}_LIBRARY} PARENT_SCOPE)
endfunction()

macro(tensorbuf_find_package name package)
  find_package(${name} QUIET)
  if(NOT ${name}_FOUND)
    message(FATAL_ERROR "tensorbuf needs ${name}: install ${package} (Debian, Ubuntu) or its "
                        "equivalent.")
  endif()
endmacro()
