# A library of its own, so that the plain getter is called exactly as ours is.
add_library(plain_getter MODULE plain_getter.c)

add_executable(bench bench.cc)
target_include_directories(bench PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(bench PRIVATE PLAIN_GETTER_PATH="$<TARGET_FILE:plain_getter>")
target_link_libraries(bench PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(bench tensorbuf plain_getter)
