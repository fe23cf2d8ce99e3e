// The handles and exports that one caller holds, each with its model, and the steps that it takes.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "tests/model/choices.h"
#include "tests/model/object.h"

namespace model {

template <class T>
struct Held {
  explicit operator bool() const { return object != nullptr; }
  T& operator*() const { return *object; }
  T* operator->() const { return object.get(); }

  TB_Handle handle = 0;
  std::shared_ptr<T> object;
};

struct Operation;

class World {
 public:
  // A world that is alone in the process checks the library's totals and every handle after each
  // step. Any other checks the handles that the step touched.
  World(Choices& source, bool is_alone) : choices(source), is_alone_(is_alone) {}
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  // Releases what is left, checking as it goes.
  ~World();

  // Draws an operation, runs it and checks the outcome. Null if it had nothing to work on.
  const Operation* step(bool is_misuse);

  // For operations:

  // Says that the step did nothing.
  void skip() { has_skipped_ = true; }

  // Expects success, and holds the new handle.
  void add(Made made, std::shared_ptr<Object> object, Where where = Where::current());
  void add_export(std::shared_ptr<Object> object);
  // Forgets an export that an import has taken over.
  void remove_export(const Object& object);

  // One of the objects of that class for which `suits` is true, if there is any.
  template <class T, class Suits>
  Held<T> pick(Suits suits) {
    const size_t first = first_to_try();
    for (size_t i = 0; i < entries_.size(); ++i) {
      Entry& entry = entries_[(first - i + entries_.size()) % entries_.size()];
      const Object& object = *entry.object;
      if (!std::is_same_v<T, Object> && typeid(object) != typeid(T)) continue;
      if (!suits(static_cast<const T&>(object))) continue;
      entry.is_touched = true;
      return {entry.handle, std::static_pointer_cast<T>(entry.object)};
    }
    return {};
  }

  template <class T>
  Held<T> pick() {
    return pick<T>([](const T& object) { return !std::is_same_v<T, Object> || object.kind != 0; });
  }

  void release_any();
  // One of the latest to be released, or 0.
  TB_Handle released_handle() { return released_[choices.below(std::ssize(released_))]; }

  Choices& choices;

 private:
  struct Entry {
    TB_Handle handle;
    std::shared_ptr<Object> object;
    bool is_touched = true;
  };

  size_t first_to_try();
  void verify();

  bool is_alone_;
  bool has_skipped_ = false;
  std::vector<Entry> entries_;  // the oldest first
  std::array<TB_Handle, 8> released_{};
  size_t release_count_ = 0;
};

}  // namespace model
