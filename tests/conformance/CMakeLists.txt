add_executable(conformance_runner runner.cc)
target_link_libraries(conformance_runner PRIVATE tensorbuf Threads::Threads)
