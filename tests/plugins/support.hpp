// What the C++ hosts share besides.
#ifndef TENSORBUF_TESTS_PLUGINS_SUPPORT_HPP_
#define TENSORBUF_TESTS_PLUGINS_SUPPORT_HPP_

#include <string>
#include <vector>

#include "plugin.h"
#include "support.h"
#include "tensorbuf/tensorbuf.hpp"

using tensorbuf::check;
using tensorbuf::Tensor;
using Floats = std::vector<float>;

inline Floats values(const Tensor& tensor) {
  Floats read(tensor.element_count());
  tensor.read(read.data(), read.size() * sizeof(float));
  return read;
}

// 1, 2 and 3, in memory whose return adds 1 to `freed`.
inline Tensor lend(int& freed) {
  const TB_Deallocator deallocator = [](void* data, size_t length, void* arg) {
    count_call(data, length, arg);
    delete[] static_cast<float*>(data);
  };
  return Tensor::wrap(TB_FLOAT32, {3}, new float[]{1, 2, 3}, 12, deallocator, &freed);
}

inline Tensor count_in(void* plugin, uint32_t flags, int& freed) {
  TB_Tensor tensor = 0;
  check(IN(plugin, plugin_count)(3, flags, &freed, &tensor));
  return Tensor::adopt(tensor);
}

inline bool fails(TB_Status status, int32_t code, const char* text) {
  char buffer[TB_MESSAGE_CAPACITY];
  const std::string message = TB_Message(status, buffer, sizeof buffer);
  return TB_GetCode(status) == code && message.find(text) != std::string::npos;
}

inline bool nothing_is_live() {
  return TB_LiveHandleCount() == 0 && tensorbuf::memory_stats().live_storages == 0;
}

#endif
