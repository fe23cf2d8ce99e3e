// Reference-counted objects.
#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <string>
#include <utility>

#include "core/base/thread.h"

namespace tb {

class Object {
 public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  void ref() const noexcept { references_.fetch_add(1, std::memory_order_relaxed); }

  void unref(Thread& thread) const noexcept {
    if (drop_reference()) const_cast<Object*>(this)->destroy(thread);
  }

  // For code that runs inside a call, where the thread already has its state.
  void unref() const noexcept {
    if (drop_reference()) const_cast<Object*>(this)->destroy(Thread::current());
  }

  // For the deleters that exports hand out, which other code calls directly.
  void unref_from_outside() const {
    if (Thread* thread = Thread::try_current()) {
      unref(*thread);
      thread->run_deferred();
    }
  }

  bool has_one_reference() const { return references_.load(std::memory_order_acquire) == 1; }

  // One line, for people.
  virtual std::string describe() const = 0;

  // Makes the calls that are blocked on this object check whether they are still wanted.
  virtual void wake_waiters() noexcept {}

 protected:
  Object() = default;
  virtual ~Object() = default;

  virtual void destroy(Thread& /*thread*/) noexcept { delete this; }

  // A reference is only ever made from another. Whoever drops the only one races with nobody, and
  // can skip the atomic write.
  bool drop_reference() const {
    return has_one_reference() || references_.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }

 private:
  mutable std::atomic<uint32_t> references_{1};
};

// One reference.
template <class T>
class Ref {
 public:
  Ref() = default;
  // Takes over a reference, such as the one that a new object starts with.
  explicit Ref(T* object) : object_(object) {}
  Ref(const Ref& other) : object_(other.object_) {
    if (object_) object_->ref();
  }
  Ref(Ref&& other) noexcept : object_(other.release()) {}
  template <std::derived_from<T> Derived>
  Ref(Ref<Derived>&& other) noexcept : object_(other.release()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_) object_->unref();
  }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }
  T* release() { return std::exchange(object_, nullptr); }

 private:
  T* object_ = nullptr;
};

// A further reference. Descriptions never change, so sharing a const object is harmless.
template <class T>
Ref<T> share(const T& object) {
  object.ref();
  return Ref<T>(const_cast<T*>(&object));
}

}  // namespace tb
