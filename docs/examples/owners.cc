// The C++ wrapper: owners that release by themselves, and typed access.
#include <cstdio>
#include <numeric>
#include <tensorbuf/tensorbuf.hpp>

namespace tb = tensorbuf;

int main() try {
  const tb::Tensor matrix = tb::Tensor::allocate(TB_FLOAT32, {2, 3});
  float* values = matrix.base<float>();
  std::iota(values, values + matrix.element_count(), 0.0F);

  const tb::Tensor column = matrix.index(1, 2).clone(TB_INT32);
  std::puts(column.describe().c_str());
  return column.base<const int32_t>()[1] == 5 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
