#include "core/formats/common/range_reader.h"

#include <algorithm>
#include <memory>

#include "core/base/error.h"
#include "core/os/exit.h"
#include "core/os/interrupt.h"

namespace tb {

CallbackReader::CallbackReader(const TB_FileReader& callbacks)
    : callbacks_(callbacks),
      modules_{os::hold_module(callbacks.read), os::hold_module(callbacks.destroy)} {}

void CallbackReader::read(int64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    os::check_interrupt();
    if (!os::can_call(callbacks_.read)) fail(TB_CODE_UNAVAILABLE, "the process is exiting");
    const int64_t length = std::min<int64_t>(std::ssize(out), kMaxRequestBytes);
    if (const TB_Status status = callbacks_.read(offset, out.data(), length, callbacks_.arg)) {
      fail_status(status, "cannot read ", length, " bytes at ", offset);
    }
    out = out.subspan(length);
    offset += length;
  }
}

void CallbackReader::run(Thread& /*thread*/) {
  const std::unique_ptr<CallbackReader> self(this);
  if (is_adopted_ && os::can_call(callbacks_.destroy)) callbacks_.destroy(callbacks_.arg);
}

}  // namespace tb
