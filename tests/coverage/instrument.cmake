# Instruments the library's objects and nothing else. run.sh has CMake read this after project().
function(instrument_library)
  # The path is built in, for the tests that clear the environment. With %c and relocation the
  # counters are mapped from that file, so forked and killed processes count too; %m shares it.
  set(profile -fprofile-instr-generate=${PROJECT_BINARY_DIR}/profiles/%c%m.profraw)
  # A branch's count is often the difference of two counters, so a lost update could make it look
  # taken: hence atomics.
  target_compile_options(tensorbuf_objects PRIVATE ${profile} -fcoverage-mapping
    -fprofile-update=atomic "SHELL:-mllvm -runtime-counter-relocation")
  target_link_options(tensorbuf PRIVATE ${profile})
  target_link_options(tensorbuf_objects INTERFACE ${profile})
  target_link_options(tensorbuf_static INTERFACE ${profile})
endfunction()

cmake_language(DEFER CALL instrument_library)
