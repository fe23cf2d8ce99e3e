# run.sh builds the consumers as outside projects. They are here for the linter and for tests/cross.
add_executable(main_job EXCLUDE_FROM_ALL consumer/main.c)
target_link_libraries(main_job PRIVATE tensorbuf::tensorbuf_static)

add_executable(main_job_cxx EXCLUDE_FROM_ALL consumer/main.cc)
target_link_libraries(main_job_cxx PRIVATE tensorbuf::tensorbuf)
