// A plugin's callbacks for the buffers in which it keeps storages' bytes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "core/devices/fence.h"
#include "core/memory/storage.h"
#include "core/os/module.h"
#include "tensorbuf/delegate.h"

namespace tb {

enum class Side : uint8_t { kHost, kDevice };

// Its methods call the user's code, so no lock may be held.
class Delegate : public Object, Deferred {
 public:
  const TB_DelegateSpec& spec() const { return spec_; }

  int64_t allocate(size_t size) const;
  void free_buffer(int64_t buffer_handle) const;

  // Null if the copy is over, and otherwise the fence that it will end.
  Ref<Fence> copy(Side target, int64_t buffer_handle, const Storage& root) const;

  std::string describe() const override;

 protected:
  using CopyCallback = TB_Status (*)(TB_DelegateCopy* copy, void* arg);

  Delegate(const TB_DelegateSpec& spec, bool must_hold_modules);

  // Lends `copy` a handle to the root, calls back, and trades `copy.pending` for its fence, if it
  // is one. Core knows nothing of handles.
  virtual TB_Status call(CopyCallback callback, TB_DelegateCopy& copy, const Storage& root,
                         Ref<Fence>& pending) const = 0;

 private:
  void check(TB_Status status, std::string_view action) const;
  void destroy(Thread& thread) noexcept override { thread.defer(this); }
  void run(Thread& thread) override;

  TB_DelegateSpec spec_;
  std::string name_;
  std::array<os::ModuleHold, 5> modules_;
};

}  // namespace tb
