// Plans four tensors into one block, in which two that are never in use together share bytes.
#include "check.h"

int main(void) {
  const int64_t dims[] = {1024};
  const TB_TensorSpec spec = {
      .struct_size = sizeof spec, .dtype = TB_FLOAT32, .rank = 1, .dims = dims};
  TB_Arena arena;
  TB_Tensor tensor;

  const TB_ArenaRequest requests[] = {
      {.size = 4096, .first_use = 0, .last_use = 1},
      {.size = 1024, .first_use = 1, .last_use = 2},
      {.size = 4096, .first_use = 2, .last_use = 3},  // may take the first one's bytes
      {.size = 64, .flags = TB_ARENA_PERSISTENT},     // never overlaid
  };
  check(TB_NewArena(requests, 4, 0, 0, &arena));
  expect(TB_ArenaSize(arena) == 4096 + 1024 + 64, "two requests share their bytes");
  check(TB_NewArenaTensor(arena, 2, &spec, &tensor));
  check(TB_Release(arena));  // the block lives until its last tensor goes

  check(TB_TensorWrite(tensor, (float[]){1}, sizeof(float)));
  check(TB_Release(tensor));
  return 0;
}
