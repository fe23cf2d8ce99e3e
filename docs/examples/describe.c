// Describe a quantized input with a free batch size, resize it, and give it a place in an arena.
#include <stdio.h>
#include <tensorbuf/tensorbuf.h>

#include "check.h"

int main(void) {
  const int64_t one_row[] = {1, 3}, two_rows[] = {2, 3}, signature[] = {TB_UNKNOWN_DIM, 3};
  TB_TensorSpec spec = {.struct_size = sizeof spec,
                        .dtype = TB_INT8,
                        .rank = 2,
                        .dims = one_row,
                        .name = "input",
                        .flags = TB_TENSOR_DATALESS,
                        .signature = signature,
                        .scale = 0.5,
                        .zero_point = 10};
  TB_Tensor declared, resized;
  check(TB_NewTensorFromSpec(&spec, 0, &declared));
  check(TB_Resize(declared, two_rows, 2, &resized));

  check(TB_GetTensorSpec(resized, &spec));
  const TB_ArenaRequest request = {.size = (size_t)spec.byte_size, .first_use = 0, .last_use = 1};
  TB_Arena arena;
  TB_Tensor input;
  check(TB_NewArena(&request, 1, 0, 0, &arena));
  check(TB_NewArenaTensor(arena, 0, &spec, &input));

  float values[] = {0, 0.5F, 1, -1, 2, 1000};
  TB_Tensor floats;
  check(TB_NewTensor(TB_FLOAT32, two_rows, 2, values, sizeof values, NULL, NULL, &floats));
  check(TB_CopyTensor(input, floats, 0));

  char description[200];
  TB_Describe(input, description, sizeof description);
  puts(description);
  const int8_t* integers = TB_TensorData(input);
  const int is_right = integers[0] == 10 && integers[3] == 8 && integers[5] == 127;

  const TB_Handle handles[] = {declared, resized, arena, input, floats};
  for (size_t i = 0; i < sizeof handles / sizeof *handles; ++i) check(TB_Release(handles[i]));
  return is_right ? 0 : 1;
}
