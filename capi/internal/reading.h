// Lets the formats' work wait for bytes, which they cannot do by themselves.
#pragma once

#include <functional>

#include "core/devices/readiness.h"

namespace tb::capi {

inline void read_when_ready(const Storage& bytes, const std::function<void()>& read) {
  const HostWork reading(bytes);
  read();
}

}  // namespace tb::capi
