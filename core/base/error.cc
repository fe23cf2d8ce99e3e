#include "core/base/error.h"

namespace tb {

void throw_error(int32_t code, std::initializer_list<Piece> message) {
  throw Error(code, join(message));
}

}  // namespace tb
