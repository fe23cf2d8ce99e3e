// Describes three stored values as a CSR matrix, and reads it dense.
#include <string.h>

#include "check.h"

int main(void) {
  int32_t values[] = {1, 2, 3};
  TB_Storage storage;
  check(TB_NewStorage(values, sizeof values, NULL, NULL, 0, &storage));

  // [[1, 0, 2], [0, 0, 3]]; the storage holds 1, 2, 3
  const int64_t dims[] = {2, 3};
  const int32_t order[] = {0, 1}, segments[] = {0, 2, 3}, indices[] = {0, 2, 2};
  const TB_SparseLevel levels[] = {{.format = TB_SPARSE_LEVEL_DENSE, .dense_size = 2},
                                   {TB_SPARSE_LEVEL_CSR, 0, segments, 3, indices, 3}};
  const TB_Sparsity csr = {
      .struct_size = sizeof csr, .level_count = 2, .traversal_order = order, .levels = levels};
  const TB_TensorSpec spec = {
      .struct_size = sizeof spec, .dtype = TB_INT32, .rank = 2, .dims = dims, .sparsity = &csr};
  TB_Tensor matrix;
  check(TB_NewTensorFromSpec(&spec, storage, &matrix));

  int32_t dense[6];
  check(TB_TensorRead(matrix, dense, sizeof dense));
  expect(memcmp(dense, (int32_t[]){1, 0, 2, 0, 0, 3}, sizeof dense) == 0, "the rest are zeros");
  check(TB_Release(matrix));
  check(TB_Release(storage));
  return 0;
}
