# Compiles vector_sources once for each row of instruction_sets that has this family of CPUs, with
# the options of tensorbuf_objects and the row's own. Lists the results in vector_objects.
string(REPLACE AMD64 x86_64 family "${CMAKE_SYSTEM_PROCESSOR}")
string(REPLACE arm64 aarch64 family "${family}")
file(STRINGS ${instruction_sets} rows REGEX "^[a-z0-9_]+ +${family} ")
get_target_property(is_unity tensorbuf_objects UNITY_BUILD)

set(vector_objects)
foreach(row IN LISTS rows)
  separate_arguments(flags UNIX_COMMAND "${row}")
  list(POP_FRONT flags isa _ highway_target)
  set(objects tensorbuf_${isa}_objects)
  add_library(${objects} OBJECT ${vector_sources})
  target_include_directories(${objects} PRIVATE . include)
  target_include_directories(${objects} SYSTEM PRIVATE ${HIGHWAY_INCLUDE})
  target_compile_definitions(${objects} PRIVATE TB_ISA=${isa} TB_HIGHWAY_TARGET=${highway_target})
  target_compile_options(${objects} PRIVATE
    $<TARGET_PROPERTY:tensorbuf_objects,COMPILE_OPTIONS> ${flags})
  set_target_properties(${objects} PROPERTIES UNITY_BUILD ${is_unity} UNITY_BUILD_BATCH_SIZE 0)
  list(APPEND vector_objects $<TARGET_OBJECTS:${objects}>)
endforeach()
target_link_libraries(tensorbuf_objects INTERFACE ${vector_objects})
