# What depends on the operating system. meson.build has the same.
#
# other_systems  the folders of core/os and core/port that are left out
# static_libs    what a program needs beside the archive. The C++ runtime is named for projects that
#                link with the C compiler. Libraries only: cgo refuses most linker options.
# shared_name    the file that programs load

if(WIN32)
  set(other_systems "linux|macos|posix")
  set(system_libraries synchronization advapi32 ntdll)
  set(static_libs "-lz -lstdc++ -lpthread -lsynchronization -ladvapi32 -lntdll")
  set(shared_name tensorbuf.dll)
  set(export_list ${PROJECT_SOURCE_DIR}/capi/tensorbuf.def)
  set(system_flags -DNOMINMAX -DWIN32_LEAN_AND_MEAN -D_WIN32_WINNT=0x0A00)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC does not align the stack for AVX here.
    list(APPEND system_flags -Wa,-muse-unaligned-vector-move)
  endif()
  set(link_flags ${export_list} -static LINKER:--gc-sections)
elseif(APPLE)
  set(other_systems "linux|windows")
  set(static_libs "-lz -lc++")
  set(shared_name libtensorbuf.1.dylib)
  set(export_list ${PROJECT_SOURCE_DIR}/capi/tensorbuf.map)
  set(link_flags LINKER:-dead_strip)
else()
  set(other_systems "macos|windows")
  find_package(Threads REQUIRED)
  set(system_libraries Threads::Threads ${CMAKE_DL_LIBS})
  set(static_libs "-lz -lstdc++ -lm -lpthread -ldl")
  set(shared_name libtensorbuf.so.1)
  set(export_list ${PROJECT_SOURCE_DIR}/capi/tensorbuf.map)
  set(system_flags -fno-semantic-interposition -fno-plt -fdata-sections)
  set(link_flags LINKER:--version-script=${export_list}
    LINKER:-Bsymbolic,--gc-sections,--as-needed,-z,nodelete,-z,now)
endif()

# On Linux libgcc stays shared: a thread that exits inside a callback must unwind with the system's
# copy. core/port/thread_value.cc says why three functions are wrapped.
include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_QUIET ON)
check_cxx_symbol_exists(__GLIBCXX__ version TENSORBUF_HAS_LIBSTDCXX)
if(TENSORBUF_HAS_LIBSTDCXX)
  list(APPEND link_flags -static-libstdc++
    LINKER:--wrap=__cxa_get_globals,--wrap=__cxa_get_globals_fast
    LINKER:--wrap=_ZN9__gnu_cxx27__verbose_terminate_handlerEv)
endif()

# The DLL has zlib inside. Linux's archive of it is seldom position-independent.
if(WIN32)
  tensorbuf_find_library(ZLIB libz.a libz-mingw-w64-dev)
else()
  tensorbuf_find_library(ZLIB z zlib1g-dev)
endif()
set(libraries ${ZLIB_LIBRARY} ${system_libraries})
