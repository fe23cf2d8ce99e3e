#include "tests/abi/call.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace test {
namespace {

// libffi reads a narrow argument from the start of its 64-bit value.
static_assert(std::endian::native == std::endian::little && sizeof(void*) == 8);

ffi_type* result_type(const std::string& name) {
  static ffi_type* fields[] = {&ffi_type_pointer, &ffi_type_uint64, &ffi_type_pointer, nullptr};
  static ffi_type buffer = {.type = FFI_TYPE_STRUCT, .elements = fields};
  if (name == "TB_Status" || name == "int32_t") return &ffi_type_sint32;
  if (name == "int64_t") return &ffi_type_sint64;
  if (name == "void") return &ffi_type_void;
  if (name == "TB_Buffer") return &buffer;
  if (name.ends_with('*')) return &ffi_type_pointer;
  throw std::logic_error("tests/abi/call.cc has no rule for a result of type " + name);
}

}  // namespace

Call::Call(const Function& function, size_t choice)
    : function_(function), address_(symbol(function.name.c_str())) {
  std::vector<TB_Handle> handles;
  for (const Parameter& parameter : function.parameters) {
    const Argument& argument = arguments.emplace_back(function, parameter, choice);
    types_.push_back(argument.type);
    values_.push_back(argument.value);
    if (!argument.kinds().empty()) handles.push_back(argument.handle());
  }
  prepare(function.name, handles);
  for (uint64_t& value : values_) pointers_.push_back(&value);
  if (ffi_prep_cif(&interface_, FFI_DEFAULT_ABI, types_.size(), result_type(function.result),
                   types_.data()) != FFI_OK) {
    throw std::logic_error("libffi cannot call " + function.name);
  }
}

size_t Call::choices() const {
  size_t most = 1;
  for (const Argument& argument : arguments) most = std::max(most, argument.kinds().size());
  return most;
}

std::string Call::state() const {
  std::string states;
  for (const Argument& argument : arguments) {
    if (!argument.kinds().empty()) states += state_of(argument.handle()) + "\n";
  }
  return states;
}

void Call::run() {
  in_getter = function_.is_getter();
  ffi_call(&interface_, FFI_FN(address_), result_, pointers_.data());
  in_getter = false;
}

bool Call::refused() const {
  if (function_.result == "void") return false;
  if (function_.result == "TB_Status") return answer() != 0;
  return answer() == (function_.result.starts_with("int") ? -1 : 0);
}

void Call::settle() {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (values_[i] == arguments[i].value) arguments[i].settle();
  }
  if (function_.result == "TB_Buffer*")
    API(TB_DeleteBuffer)(reinterpret_cast<TB_Buffer*>(answer()));
}

std::string Call::left_wrong() const {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (values_[i] == arguments[i].value && !arguments[i].is_left_right()) {
      return function_.parameters[i].name;
    }
  }
  return "";
}

}  // namespace test
