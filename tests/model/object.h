// What the model knows of the thing behind a handle. Its objects hold each other as the library's
// documents say, so a callback is due when the model's own object goes.
#pragma once

#include <cstdint>
#include <memory>

#include "tests/model/check.h"

namespace model {

struct Object : std::enable_shared_from_this<Object> {
  // The kind of an export, which has no handle.
  static constexpr int32_t kExport = 0;

  explicit Object(int32_t handle_kind) : kind(handle_kind) {}
  virtual ~Object() = default;

  // Checks all that the library says of the handle, and changes nothing.
  virtual void verify(TB_Handle /*handle*/) const {}
  virtual void release(TB_Handle handle) { expect(TB_Release(handle)); }

  int32_t kind;
};

}  // namespace model
