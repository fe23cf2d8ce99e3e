// Built by GCC with libstdc++, and by Clang with libc++.
#include <algorithm>
#include <functional>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "plugin.h"
#include "tensorbuf/tensorbuf.hpp"

namespace {

using tensorbuf::Error;
using tensorbuf::Storage;
using tensorbuf::Tensor;

Tensor kept;

template <class Work>
TB_Status catching(Work work) {
  try {
    work();
    return 0;
  } catch (const Error& error) {
    return TB_NewStatus(error.code(), error.what());
  } catch (const std::invalid_argument& error) {
    return TB_NewStatus(TB_CODE_INVALID_ARGUMENT, error.what());
  }
}

struct Lent {
  std::vector<float> values;
  int32_t* freed;
};

void free_lent(void* /*data*/, size_t /*size*/, void* arg) {
  ++*std::unique_ptr<Lent>(static_cast<Lent*>(arg))->freed;
}

alignas(64) float scalar;
int32_t* scalar_freed;

Tensor lend_scalar(int32_t way) {
  const auto count = [](auto... /*arguments*/) { ++*scalar_freed; };
  const auto over = [](const Storage& storage) { return Tensor::create({TB_FLOAT32}, storage); };
  if (way == BY_TENSOR) return Tensor::wrap(TB_FLOAT32, {}, &scalar, sizeof scalar, count);
  if (way == BY_STORAGE) return over(Storage::wrap(&scalar, sizeof scalar, count));
  if (way == BY_BUFFER) {
    TB_Buffer buffer{&scalar, sizeof scalar, count};
    return over(Storage::from_buffer(buffer));
  }
  TB_AllocatorSpec spec{};
  spec.name = "scalar";
  spec.allocate = [](size_t, size_t, void*, void** data, size_t*) {
    *data = &scalar;
    return 0;
  };
  spec.deallocate = count;
  return over(Storage::allocate(sizeof scalar, 0, tensorbuf::Allocator::create(spec)));
}

class Moody : public tensorbuf::Backend {
  tensorbuf::Fence copy_from(const TB_DelegateCopy& copy) override {
    if (copy.buffer_handle == THROWS_ERROR) throw Error(TB_CODE_UNAVAILABLE, "unplugged");
    if (copy.buffer_handle == THROWS_STANDARD) throw std::out_of_range("too far");
    if (copy.buffer_handle == THROWS_BAD_ALLOC) throw std::bad_alloc();
    if (copy.buffer_handle == THROWS_INT) throw 7;
    std::fill_n(static_cast<float*>(copy.host), copy.size / sizeof(float), 7);
    return {};
  }
};

}  // namespace

TB_Status plugin_count(int64_t count, uint32_t flags, int32_t* freed, TB_Tensor* out) {
  return catching([&] {
    auto lent = std::make_unique<Lent>(Lent{std::vector<float>(count), freed});
    std::iota(lent->values.begin(), lent->values.end(), 0);
    TB_Storage storage = 0;
    tensorbuf::check(TB_NewStorage(lent->values.data(), count * sizeof(float), free_lent,
                                   lent.get(), flags, &storage));
    [[maybe_unused]] const Lent* given_to_the_library = lent.release();
    *out = Tensor::create({TB_FLOAT32, {count}, "count"}, Storage::adopt(storage)).detach();
  });
}

TB_Status plugin_keep(TB_Tensor tensor) {
  return catching([&] {
    const Tensor own = Tensor::retain(tensor);
    if (own.dtype() != TB_FLOAT32) throw std::invalid_argument("not float32");
    kept = own;
  });
}

TB_Status plugin_negate(TB_Tensor* copy) {
  return catching([&] {
    const Tensor tensor = std::move(kept);
    tensor.wait_for_write_ready();
    float* values = tensor.base<float>();
    std::transform(values, values + tensor.element_count(), values, std::negate());
    *copy = tensor.clone().detach();
  });
}

TB_Status plugin_new_delegate(TB_Delegate* out) {
  return catching(
      [&] { *out = tensorbuf::Delegate::create("moody", std::make_unique<Moody>()).detach(); });
}

TB_Status plugin_watch(TB_Fence fence, int32_t* code) {
  return catching([&] {
    tensorbuf::Fence::retain(fence).on_done(
        std::function([code](TB_Status result) { *code = TB_GetCode(result); }));
  });
}

TB_Status plugin_lend(int32_t way, int32_t* freed, TB_Tensor* out) {
  scalar_freed = freed;
  return catching([&] { *out = lend_scalar(way).detach(); });
}

TB_Status plugin_keep_own(int32_t* freed) {
  scalar_freed = freed;
  return catching([] { static const Tensor own = lend_scalar(BY_TENSOR); });
}
