// A fence with its signal, and a delegate whose "device" is a set of vectors.
#pragma once

#include <cstring>
#include <functional>
#include <map>
#include <mutex>

#include "tests/capi/support.h"

namespace test {

struct Work {
  Work() {
    TB_Signal new_signal = 0;
    TB_Fence new_fence = 0;
    ok(TB_NewFence(&new_signal, &new_fence));
    signal = Handle(new_signal);
    fence = Handle(new_fence);
  }

  // The worker's view.
  Handle attach(TB_Tensor tensor, int32_t access) const {
    return make(TB_TensorAttachFence, tensor, fence, access);
  }
  void end(TB_Status result = 0) const { ok(TB_SignalFence(signal, result)); }

  Handle signal;
  Handle fence;
};

class Device {
 public:
  // Runs before each copy. A status other than 0 fails the copy.
  std::function<TB_Status(TB_DelegateCopy&)> before_copy = [](auto&) { return 0; };
  std::atomic<int> downloads = 0, uploads = 0, frees = 0, destroys = 0;
  Handle delegate;

  Device() {
    const TB_DelegateSpec spec{sizeof spec, "vectors", allocate, copy<true>,
                               copy<false>, free,      destroy,  this};
    delegate = make(TB_NewDelegate, &spec, 0);
  }
  ~Device() { delegate = {}; }

  // An int32 tensor whose newest bytes are on the device.
  Handle tensor(const Ints& values) {
    const size_t size = values.size() * sizeof(int32_t);
    int64_t id = 0;
    allocate(size, this, &id);
    buffer(id) = values;
    return strided(make(TB_NewDelegateStorage, delegate, id, size, 0, 0),
                   {static_cast<int64_t>(values.size())}, {1});
  }

  Ints& use(TB_Tensor tensor, int32_t access) {
    int64_t id = 0;
    ok(TB_TensorWaitForDeviceReady(tensor, delegate, access, -1, &id, nullptr));
    return buffer(id);
  }

 private:
  Ints& buffer(int64_t id) {
    const std::lock_guard lock(mutex_);
    return buffers_.at(id);
  }

  static Device& self(void* arg) { return *static_cast<Device*>(arg); }

  static TB_Status allocate(size_t size, void* arg, int64_t* id) {
    const std::lock_guard lock(self(arg).mutex_);
    *id = std::ssize(self(arg).buffers_);
    self(arg).buffers_[*id].resize(size / sizeof(int32_t));
    return 0;
  }

  template <bool kToHost>
  static TB_Status copy(TB_DelegateCopy* copy, void* arg) {
    ++(kToHost ? self(arg).downloads : self(arg).uploads);
    if (const TB_Status status = self(arg).before_copy(*copy); status != 0) return status;
    void* device = self(arg).buffer(copy->buffer_handle).data();
    std::memcpy(kToHost ? copy->host : device, kToHost ? device : copy->host, copy->size);
    return 0;
  }

  static void free(int64_t /*id*/, void* arg) { ++self(arg).frees; }
  static void destroy(void* arg) { ++self(arg).destroys; }

  std::mutex mutex_;
  std::map<int64_t, Ints> buffers_;
};

}  // namespace test
