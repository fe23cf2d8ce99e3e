// Spreading large jobs over threads, which start on demand and end when they have been idle.
#pragma once

#include <cstdint>

namespace tb::os {

// Caps all jobs together, their callers included. 0 leaves the cap to TENSORBUF_NUM_THREADS.
void set_max_threads(int32_t cap) noexcept;

// The cap that a value of TENSORBUF_NUM_THREADS sets; INT32_MAX for none. Throws for a bad one.
int32_t parse_thread_cap(const char* text);

// How many threads a job from this thread may use: the least of the cap, this thread's CPUs and
// the cgroup's quota. Throws what parse_thread_cap() does.
int32_t max_threads();

using RunPiece = void(const void* body, int64_t piece);
void run_pieces(int64_t pieces, int32_t thread_cap, RunPiece* run, const void* body);

// Calls `body(piece)` once for each piece in [0, pieces), on this thread and on the workers that
// can be had, up to `thread_cap` threads in all unless that is 0. `body` must not throw, and finds
// no Thread state on a worker. This throws what max_threads() does, before any piece has run.
template <class Body>
void parallel_for(int64_t pieces, int32_t thread_cap, const Body& body) {
  run_pieces(
      pieces, thread_cap,
      [](const void* erased, int64_t piece) { (*static_cast<const Body*>(erased))(piece); }, &body);
}

}  // namespace tb::os
