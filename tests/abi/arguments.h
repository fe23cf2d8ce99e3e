// Good and bad arguments for any parameter in the headers.
//
// A parameter that this file has no rule for is an error, so a new function cannot go untested.
#pragma once

#include <ffi.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tests/abi/library.h"
#include "tests/abi/objects.h"

namespace test {

struct BadValue {
  std::string label;
  uint64_t value;
};

// A good value for a parameter, with whatever it points to.
class Argument {
 public:
  // `choice` picks one of `kinds()`.
  Argument(const Function& function, const Parameter& parameter, size_t choice);
  Argument(const Argument&) = delete;
  ~Argument();

  // The kinds of handle that the parameter takes; none if it is no handle.
  const std::vector<int32_t>& kinds() const { return kinds_; }
  // The handle that is passed, or pointed to. Only if there are kinds.
  TB_Handle handle() const { return handles_.front(); }
  // Whether the headers allow 0 or NULL here.
  bool is_optional() const { return optional_; }
  std::vector<BadValue> bad_values();

  ffi_type* type = &ffi_type_pointer;
  uint64_t value = 0;
  // If the value points to a struct that starts with its size, that size.
  size_t struct_size = 0;
  // Whether the argument is as a failed call must leave it: zeroed if an output, else untouched.
  std::function<bool()> is_left_right = [] { return true; };
  // Frees what a successful call gave, and notes what it took.
  std::function<void()> settle = [] {};

 private:
  bool make_handle(const Function& function, const Parameter& parameter, size_t choice);
  bool make_descriptor(const Function& function, const Parameter& parameter);
  bool make_number(const Function& function, const Parameter& parameter);
  bool make_array(const Function& function, const Parameter& parameter);
  bool make_output(const Parameter& parameter);
  bool make_callbacks(const Parameter& parameter);
  bool make_buffer(const Function& function, const Parameter& parameter);
  bool make_struct(const Parameter& parameter);
  bool make_foreign(const Function& function, const Parameter& parameter);

  std::vector<BadValue> bad_handles();

  // Keeps an object for as long as the argument.
  template <class T>
  T* keep(T object);
  // Also makes its address the value.
  template <class T>
  T* point_to(T object);
  template <class T>
  void point_to_array(std::vector<T> items);
  template <class T>
  T* point_to_output(T after_failure = {});
  template <class Struct>
  void point_to_sized(Struct good);
  template <class T>
  T* offer(T input);
  void at_end(std::function<void()> clean_up);
  TB_Handle own(TB_Handle handle);

  std::vector<int32_t> kinds_;
  bool optional_;
  std::vector<BadValue> bad_values_;
  std::vector<std::shared_ptr<void>> kept_;
  std::vector<TB_Handle> handles_;
};

}  // namespace test
