# A project outside tensorbuf's build. With LANGUAGE=C it enables no C++ compiler.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES ${LANGUAGE})
set(CMAKE_CXX_STANDARD 17)

foreach(unmet 999 0.0.1...0.0.2)
  find_package(tensorbuf ${unmet} QUIET)
  if(tensorbuf_FOUND)
    message(FATAL_ERROR "tensorbuf ${tensorbuf_VERSION} was accepted as version ${unmet}")
  endif()
endforeach()
find_package(tensorbuf 1.0 REQUIRED)

add_executable(shared ${SOURCE})
target_link_libraries(shared PRIVATE tensorbuf::tensorbuf)
add_executable(static ${SOURCE})
target_link_libraries(static PRIVATE tensorbuf::tensorbuf_static)
