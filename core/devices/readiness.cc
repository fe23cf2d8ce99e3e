#include "core/devices/readiness.h"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <utility>

#include "core/base/lock.h"
#include "core/devices/transfer.h"
#include "core/os/interrupt.h"

namespace tb {
namespace {

using Obstacle = Tracker::Obstacle;

struct Request {
  const Storage* storage;
  Tracker* tracker;
  Use use;
};

// What a thread that found an obstacle does once it has let go of the lock.
struct Detour {
  Tracker* tracker = nullptr;
  uint32_t changes_seen = 0;
  Ref<Transfer> transfer = {};  // the one to run, or one that is in the way
  bool runs_transfer = false;
};

// Under the lock. `last` is the transfer that the thread ran or waited for on this root, if any.
void throw_if_hopeless(const Request& request, Obstacle obstacle, const Transfer* last) {
  Tracker& tracker = *request.tracker;
  if (obstacle == Obstacle::kBusy) return;
  if (obstacle == Obstacle::kWriteFailed) {
    const Fence& fence = tracker.failed_write();
    fail(fence.code(), "the bytes are from a write that failed: ", fence.message());
  }
  if (obstacle == Obstacle::kCopyFailed) {
    Transfer::fail_later(tracker, request.use.side, *tracker.take_failed_copy());
  }
  if (last && last->target() == request.use.side) last->throw_if_failed();
}

// Under the lock.
Detour plan_detour(const Request& request, Obstacle obstacle) {
  Tracker& tracker = *request.tracker;
  Detour detour{&tracker, tracker.changes().changes()};
  if (obstacle != Obstacle::kBusy) {
    detour.transfer =
        Ref(new Transfer(tracker, request.use.side, obstacle == Obstacle::kOutOfDate));
    detour.runs_transfer = true;
    tracker.begin_transfer(*detour.transfer);
  } else if (const Transfer* other = tracker.transfer()) {
    if (other->depends_on(Thread::current())) {
      fail(TB_CODE_FAILED_PRECONDITION,
           "a delegate's copy callback would have to wait for its own copy");
    }
    detour.transfer = share(*other);
    Thread::current().awaited = other;
  }
  return detour;
}

void take(const Detour& detour, os::Deadline deadline) {
  if (detour.runs_transfer) return detour.transfer->run();
  const bool is_late = deadline.has_passed();
  if (!is_late) {
    detour.tracker->changes().wait(detour.changes_seen, os::until_interrupt_check(deadline));
  }
  {
    const Locked locked(Lock::kReadiness);
    Thread::current().awaited = nullptr;
  }
  if (is_late) throw TimedOut();
  os::check_interrupt();
}

// Runs `begin` under the lock, at a moment when nothing is in the way of any request. Holding one
// root while waiting for another could deadlock with a fence's worker who needs both.
template <class Begin>
void when_ready(std::span<const Request> requests, int64_t timeout_ns, Begin begin) {
  const os::Deadline deadline(timeout_ns);
  for (Detour detour;; take(detour, deadline)) {
    const Locked locked(Lock::kReadiness);
    // The caller holds the roots, so this frees none under the lock.
    const Detour last = std::exchange(detour, {});
    for (const Request& request : requests) {
      Tracker& tracker = *request.tracker;
      tracker.forget_other_threads();
      const Obstacle obstacle = tracker.obstacle(Turn::of(*request.storage), request.use);
      if (obstacle == Obstacle::kNone) continue;
      throw_if_hopeless(request, obstacle,
                        last.tracker == &tracker ? last.transfer.get() : nullptr);
      detour = plan_detour(request, obstacle);
      break;
    }
    if (!detour.tracker) return begin();
  }
}

// Whether the elements are adjacent in some order of the axes, as after a transpose.
bool is_dense(const Tensor& tensor) {
  if (tensor.is_contiguous()) return true;
  std::array<std::pair<int64_t, int64_t>, TB_MAX_RANK> axes;
  size_t count = 0;
  for (int32_t axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t dim = tensor.dims()[axis];
    if (dim > 1) axes[count++] = {std::abs(tensor.strides()[axis]), dim};
  }
  std::sort(axes.begin(), axes.begin() + count);
  int64_t expected = 1;
  for (const auto& [stride, dim] : std::span(axes).first(count)) {
    if (stride != std::exchange(expected, expected * dim)) return false;
  }
  return true;
}

bool covers_root(const Tensor& tensor) {
  return tensor.byte_size() == tensor.storage().root().size() && !tensor.sparsity() &&
         tensor.spare_bits() == std::byte{0} && is_dense(tensor) &&
         (!tensor.type().is_string() || tensor.attributes()->stored_strings == tensor.count());
}

void note_host_write(const Storage& storage) noexcept {
  Tracker* tracker = Tracker::find(storage);
  if (!tracker) return storage.count_change();
  const Locked locked(Lock::kReadiness);
  tracker->note_write(nullptr, {Side::kHost, true});
}

}  // namespace

Use use_of(const Tensor& tensor, Side side, int32_t access) {
  if (access < TB_ACCESS_READ || access > TB_ACCESS_OVERWRITE) {
    fail_argument("access ", access, " is not a TB_ACCESS_*");
  }
  const bool writes = access != TB_ACCESS_READ;
  if (writes && tensor.is_read_only()) tensor.check_writable();
  return {side, writes, access == TB_ACCESS_OVERWRITE && covers_root(tensor)};
}

void wait_until_ready(const Storage& storage, Use use, int64_t timeout_ns) {
  const Request request{&storage, Tracker::find(storage), use};
  if (request.tracker) when_ready({&request, 1}, timeout_ns, [] {});
}

void begin_use(const Storage& storage, Use use, int64_t timeout_ns) {
  const Request request{&storage, Tracker::find(storage), use};
  if (!request.tracker) {
    if (use.writes) note_host_write(storage);
    return;
  }
  when_ready({&request, 1}, timeout_ns, [&] {
    if (use.writes) request.tracker->note_write(Turn::of(storage), use);
  });
}

bool host_is_ready(const Storage& storage, bool writes) {
  const Tracker* tracker = Tracker::find(storage);
  if (!tracker) return true;
  const Locked locked(Lock::kReadiness);
  return tracker->host_is_ready(Turn::of(storage), writes);
}

HostWork::HostWork(const Tensor* to, int32_t access, const Storage* from) {
  if (to) to->check_writable();
  if (from) from->check_on_host();
  std::array<Request, 2> requests;
  std::array<Turn*, 2> turns;
  size_t count = 0;
  const auto add = [&](const Storage& storage, auto use, Ref<Turn>& turn) {
    Tracker* tracker = Tracker::find(storage);
    if (!tracker) return;
    requests[count] = {&storage, tracker, use()};
    turn = Ref(new Turn(*tracker, requests[count].use, nullptr));
    turns[count++] = turn.get();
  };
  if (from) add(*from, [] { return Use(); }, read_turn_);
  // Writing no elements changes nothing, though even no strings have an offset.
  if (to && (to->count() > 0 || to->type().is_string())) {
    written_ = &to->storage();
    add(*written_, [&] { return use_of(*to, Side::kHost, access); }, write_turn_);
  }
  if (count == 0) return;
  when_ready({requests.data(), count}, -1, [&] {
    for (size_t i = 0; i < count; ++i) {
      requests[i].tracker->enqueue(*turns[i], Turn::of(*requests[i].storage));
    }
  });
}

HostWork::~HostWork() {
  if (write_turn_) write_turn_->end(false);
  if (read_turn_) read_turn_->end(false);
}

void HostWork::commit() noexcept {
  if (!written_) return;
  if (!write_turn_) return note_host_write(*written_);
  std::exchange(write_turn_, {})->end(true);
}

Ref<Tensor> attach_fence(const Tensor& tensor, Fence& fence, int32_t access) {
  tensor.storage().check_has_data();
  const Use use = use_of(tensor, Side::kHost, access);
  Tracker& tracker = Tracker::of(tensor.storage());
  Ref<Turn> turn(new Turn(tracker, use, &fence));
  Ref<Tensor> view =
      Tensor::over(tensor.storage().with_turn(share(*turn), !use.writes), tensor.description());
  {
    const Locked locked(Lock::kReadiness);
    tracker.enqueue(*turn, Turn::of(tensor.storage()));
  }
  fence.listen(Thread::current(), *turn.release());
  return view;
}

void accept_write(const Storage& storage, Side side) {
  Tracker* tracker = Tracker::find(storage);
  if (!tracker) return storage.count_change();
  const Locked locked(Lock::kReadiness);
  tracker->accept_write(Turn::of(storage), side);
}

}  // namespace tb
