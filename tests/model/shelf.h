// Places for handles of one kind. A handle belongs to its place, and whoever replaces it releases
// it, while any thread may be using it with no reference of its own.
#pragma once

#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "tests/model/check.h"
#include "tests/model/choices.h"

namespace model {

// How often this thread's handle was released before its call could take hold of it.
inline thread_local int64_t lost_races = 0;

// A handle that was on a shelf a moment ago.
struct Seen {
  // An exchange that changes nothing, since a plain load might lag behind the release.
  bool is_gone() const { return place->fetch_or(0) != handle; }

  std::atomic<TB_Handle>* place;
  TB_Handle handle;
};

// True for success. A call may fail only because a handle that it was given has been released.
inline bool survived(TB_Status status, std::initializer_list<Seen> arguments,
                     Where where = Where::current()) {
  if (status == 0) return true;
  bool any_is_gone = false;
  for (const Seen& argument : arguments) any_is_gone |= argument.is_gone();
  ++lost_races;
  return expect(status, any_is_gone ? kInvalid : kOk, where);
}

class Shelf {
 public:
  Shelf(int32_t kind, size_t size) : kind_(kind), places_(size) {}

  int32_t kind() const { return kind_; }

  // Before any thread looks.
  template <class Make>
  void fill(Make make_one) {
    for (std::atomic<TB_Handle>& place : places_) {
      const Made made = make_one();
      expect(made, kOk);
      place = made.handle;
    }
  }

  Seen look(Choices& choices) {
    std::atomic<TB_Handle>& place = places_[choices.below(std::ssize(places_))];
    return {&place, place.load(std::memory_order_acquire)};
  }

  void put(Choices& choices, Made made, Where where = Where::current()) {
    expect(made, kOk, where);
    const TB_Handle old = look(choices).place->exchange(made.handle, std::memory_order_acq_rel);
    expect(TB_Release(old));
    if (old != 0) last_released_.store(old, std::memory_order_release);
  }

  TB_Handle last_released() const { return last_released_.load(std::memory_order_acquire); }

  void clear() {
    for (std::atomic<TB_Handle>& place : places_) expect(TB_Release(place.exchange(0)));
  }

 private:
  int32_t kind_;
  std::vector<std::atomic<TB_Handle>> places_;
  std::atomic<TB_Handle> last_released_{1};
};

}  // namespace model
