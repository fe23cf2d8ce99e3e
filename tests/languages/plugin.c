// The C plugin, which makes the tensor and counts how often its bytes are freed.
#include <stdlib.h>

#include "tensorbuf/tensorbuf.h"

static TB_Tensor kept;
static int frees;

static void count_and_free(void* data, size_t length, void* arg) {
  (void)length, (void)arg;
  ++frees;
  free(data);
}

TB_Tensor make(void) {
  const int64_t count = 1;
  int32_t* value = malloc(sizeof *value);
  if (!value) return 0;
  *value = 42;
  frees = 0;
  if (TB_NewTensor(TB_INT32, &count, 1, value, sizeof *value, count_and_free, NULL, &kept) != 0)
    free(value);
  return kept;
}

// Reads the value, and lets go.
int32_t finish(void) {
  const int32_t value = *(const int32_t*)TB_TensorData(kept);
  return TB_Release(kept) == 0 ? value : -1;
}

int free_count(void) { return frees; }
