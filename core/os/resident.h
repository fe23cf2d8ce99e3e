// Keeping the module that holds this library loaded for good: threads and exports point into it.
#pragma once

namespace tb::os {

bool make_resident() noexcept;

// Inline, so that it comes with whichever members a program takes from the static library.
inline const bool is_resident = make_resident();

}  // namespace tb::os
