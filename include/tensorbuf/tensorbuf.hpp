// Header-only C++17 owners for tensorbuf's handles. The C headers state each call's contract.
//
// Copies share the object through a handle of their own, and failures throw tensorbuf::Error.
// A callback keeps its module loaded, as with TB_MEMORY_KEEP_MODULE, whatever the flags.
// Nothing here has static storage, which would keep a plugin that includes it from unloading.
#ifndef TENSORBUF_TENSORBUF_HPP_
#define TENSORBUF_TENSORBUF_HPP_

#include "tensorbuf/cpp/allocator.hpp"
#include "tensorbuf/cpp/arena.hpp"
#include "tensorbuf/cpp/batch.hpp"
#include "tensorbuf/cpp/buffer.hpp"
#include "tensorbuf/cpp/delegate.hpp"
#include "tensorbuf/cpp/description.hpp"
#include "tensorbuf/cpp/fence.hpp"
#include "tensorbuf/cpp/file.hpp"
#include "tensorbuf/cpp/owner.hpp"
#include "tensorbuf/cpp/release_queue.hpp"
#include "tensorbuf/cpp/storage.hpp"
#include "tensorbuf/cpp/tensor.hpp"
#include "tensorbuf/cpp/view.hpp"
#include "tensorbuf/cpp/writer.hpp"

#endif
