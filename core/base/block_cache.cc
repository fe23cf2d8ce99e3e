#include "core/base/block_cache.h"

#include "core/port/sanitizer.h"

namespace tb {

// Reuse would hide a use after free from the sanitizer. Until this is set, nothing is kept.
const size_t BlockCache::blocks_per_size_ = has_address_sanitizer() ? 0 : 16;

void* BlockCache::take_new(size_t size) noexcept {
  return std::malloc(size > kMaxCachedSize ? size : index_for(size) * kStep + kHeader);
}

}  // namespace tb
