// Converts a value through the installed C++ header.
#include <cstdio>
#include <tensorbuf/tensorbuf.hpp>

int main() try {
  const auto from = tensorbuf::Tensor::allocate(TB_FLOAT32, {1});
  *from.base<float>() = 1.5f;
  std::printf("%04x\n", *from.clone(TB_BFLOAT16).bitcast(TB_UINT16).base<uint16_t>());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
