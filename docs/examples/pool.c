// Allocates a frame twice from a pool, and gets the same block.
#include "check.h"

int main(void) {
  const size_t frame_bytes = (size_t)1920 * 1080 * 3;

  TB_Allocator pool;
  TB_Storage frame;
  check(TB_NewPoolAllocator((size_t)1 << 30, &pool));  // keeps at most 1 GiB idle
  check(TB_AllocateStorage(frame_bytes, 0, pool, 0, &frame));
  const void* block = TB_StorageData(frame);
  check(TB_Release(frame));

  check(TB_AllocateStorage(frame_bytes, 0, pool, 0, &frame));
  expect(TB_StorageData(frame) == block, "the next allocation of about that size gets its block");

  check(TB_Release(pool));
  check(TB_Release(frame));
  return 0;
}
