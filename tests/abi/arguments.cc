#include "tests/abi/arguments.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <span>
#include <stdexcept>

#include "tests/abi/contract.h"
#include "tests/capi/files.h"
#include "tests/capi/foreign.h"

namespace test {
namespace {

const std::map<std::string, ffi_type*> kNumberTypes = {
    {"int32_t", &ffi_type_sint32}, {"TB_Status", &ffi_type_sint32}, {"uint32_t", &ffi_type_uint32},
    {"int64_t", &ffi_type_sint64}, {"uint64_t", &ffi_type_uint64},  {"size_t", &ffi_type_uint64}};

// The `data` and `length` of the functions that decode a tensor.
const std::map<std::string, std::string> kEncoded = {
    {"TB_FromTensorProto",
     "\x08\x01\x12\x08\x12\x02\x08\x02\x12\x02\x08\x03\x22\x18" + std::string(kBytes, 'x')},
    {"TB_FromTFLiteStrings", bytes_of<int32_t[8]>({6, 32, 33, 34, 35, 36, 37, 38}) + "abcdef"}};

uint64_t bits(const auto* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

}  // namespace

Argument::Argument(const Function& function, const Parameter& parameter, size_t choice)
    : optional_(kOptional.contains({function.name, parameter.name})) {
  if (!(make_handle(function, parameter, choice) || make_descriptor(function, parameter) ||
        make_number(function, parameter) || make_array(function, parameter) ||
        make_output(parameter) || make_callbacks(parameter) || make_struct(parameter) ||
        make_buffer(function, parameter) || make_foreign(function, parameter))) {
    throw std::logic_error("tests/abi/arguments.cc has no rule for `" + parameter.type + " " +
                           parameter.name + "` of " + function.name);
  }
}

Argument::~Argument() {
  for (const TB_Handle handle : handles_) API(TB_Release)(handle);
}

std::vector<BadValue> Argument::bad_values() {
  std::vector<BadValue> bad = bad_values_;
  if (!optional_ && (type == &ffi_type_pointer || !kinds_.empty())) bad.push_back({"null", 0});
  if (kinds_.empty()) return bad;

  for (BadValue& each : bad_handles()) {
    if (value != handle()) each.value = bits(keep(each.value));
    bad.push_back(each);
  }
  return bad;
}

std::vector<BadValue> Argument::bad_handles() {
  std::vector<BadValue> bad;
  const TB_Handle released = new_object(kinds_[0]);
  ok(API(TB_Release)(released));
  // This is likely to take the released handle's slot.
  own(new_object(kinds_[0]));
  bad.push_back({"released", released});
  bad.push_back({"truncated", static_cast<uint32_t>(handle())});
  bad.push_back({"an address", bits(this)});
  bad.push_back({"all ones", UINT64_MAX});
  bad.push_back({"the largest handle", (uint64_t{1} << 53) - 1});
  for (const int bit : {20, 23, 31, 32, 44, 52, 53, 63}) {
    bad.push_back({"bit " + std::to_string(bit) + " flipped", handle() ^ (uint64_t{1} << bit)});
  }
  for (const auto& [name, kind] : kKindOfType) {
    if (std::ranges::count(kinds_, kind) == 0) bad.push_back({name, own(new_object(kind))});
  }
  return bad;
}

void Argument::at_end(std::function<void()> clean_up) {
  kept_.emplace_back(nullptr, [run = std::move(clean_up)](void*) { run(); });
}

TB_Handle Argument::own(TB_Handle handle) { return handles_.emplace_back(handle); }

template <class T>
T* Argument::keep(T object) {
  const auto kept = std::make_shared<T>(std::move(object));
  kept_.push_back(kept);
  return kept.get();
}

template <class T>
T* Argument::point_to(T object) {
  T* kept = keep(std::move(object));
  value = bits(kept);
  return kept;
}

template <class T>
void Argument::point_to_array(std::vector<T> items) {
  value = bits(point_to(std::move(items))->data());
}

template <class T>
T* Argument::point_to_output(T after_failure) {
  T* output = point_to(T{});
  std::ranges::fill(std::as_writable_bytes(std::span(output, 1)), std::byte{0xAB});
  is_left_right = [=] { return bytes_of(*output) == bytes_of(after_failure); };
  return output;
}

template <class Struct>
void Argument::point_to_sized(Struct good) {
  bad_values_.push_back({"struct_size 0", bits(keep(Struct{}))});
  struct_size = good.struct_size = sizeof good;
  Struct* given = point_to(good);
  is_left_right = [=] { return bytes_of(*given) == bytes_of(good); };
  settle = [=] { *given = good; };
}

// An input that a successful call takes, and gives back through a callback.
template <class T>
T* Argument::offer(T input) {
  T* offered = point_to(input);
  is_left_right = [offered, before = bytes_of(*offered)] { return bytes_of(*offered) == before; };
  settle = [] { ++ledger.owed; };
  return offered;
}

bool Argument::make_handle(const Function& function, const Parameter& parameter, size_t choice) {
  if (parameter.type == "const TB_Tensor*") {
    kinds_ = {TB_KIND_TENSOR};
    point_to(own(new_object(TB_KIND_TENSOR)));
    return true;
  }
  if (kKindOfType.contains(parameter.type)) {
    kinds_ = {kKindOfType.at(parameter.type)};
  } else if (parameter.type == "TB_Handle" && kNeedBytes.contains(function.name)) {
    kinds_ = {TB_KIND_STORAGE, TB_KIND_TENSOR};
  } else if (parameter.name == "fence_or_queue") {
    kinds_ = {TB_KIND_FENCE, TB_KIND_RELEASE_QUEUE};
  } else if (parameter.type == "TB_Handle" ||
             (function.name == "TB_ReleaseDeallocator" && parameter.name == "arg")) {
    for (const auto& [name, kind] : kKindOfType) kinds_.push_back(kind);
  } else {
    return false;
  }
  type = &ffi_type_uint64;
  if (parameter.type == "TB_Fence" && function.name != "TB_WaitForFence") {
    // It stays pending, which gives the library more to keep.
    TB_Signal signal = 0;
    ok(API(TB_NewFence)(&signal, &value));
    own(value);
    own(signal);
  } else if (parameter.name == "indices" || parameter.name == "padding") {
    // An index for each of the usual tensor's rows, or one element.
    static int64_t zeros[2];
    const int32_t rank = parameter.name == "indices" ? 1 : 0;
    ok(API(TB_NewTensor)(TB_INT64, kDims, rank, zeros, sizeof zeros, nullptr, nullptr, &value));
    own(value);
  } else {
    value = own(new_object(kinds_[choice % kinds_.size()], function.name));
  }
  return true;
}

bool Argument::make_descriptor(const Function& function, const Parameter& parameter) {
  if (parameter.name != "descriptor") return false;
  if (parameter.type == "int32_t*") {
    // Only an export gives its descriptor away.
    settle = [out = point_to_output<int32_t>(-1),
              is_given = function.name == "TB_ExportSharedStorage"] {
      if (is_given) close(*out);
    };
    return true;
  }
  const int memory = memfd_create("test", MFD_ALLOW_SEALING);
  if (ftruncate(memory, kBytes) != 0 || fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK) != 0) {
    throw std::runtime_error("cannot make a sealed memfd");
  }
  at_end([memory] { close(memory); });
  type = &ffi_type_sint32;
  value = memory;
  bad_values_ = {{"-1", UINT64_MAX}, {"not open", INT32_MAX}};
  return true;
}

bool Argument::make_number(const Function& function, const Parameter& parameter) {
  auto rule = kNumbers.find(function.name + " " + parameter.name);
  if (rule == kNumbers.end()) rule = kNumbers.find(parameter.name);
  if (!kNumberTypes.contains(parameter.type) || rule == kNumbers.end()) return false;
  const Number& number = rule->second;
  type = kNumberTypes.at(parameter.type);
  value = number.good;
  for (const int64_t bad : number.bad) {
    bad_values_.push_back({std::to_string(bad), static_cast<uint64_t>(bad)});
  }
  if (parameter.name == "length" && kEncoded.contains(function.name)) {
    value = kEncoded.at(function.name).size();
  }
  for (uint32_t flag = 1; parameter.name == "flags" && flag != 0; flag <<= 1) {
    if (kFlags.at(function.name).contains(flag)) continue;
    bad_values_.push_back({"flag " + std::to_string(flag), flag});
  }
  return true;
}

bool Argument::make_array(const Function& function, const Parameter& parameter) {
  static const TempFile model(kModel);
  static const char* const strings[] = {"a", "bc", "", "def", "g", "h"};
  static const size_t lengths[] = {1, 2, 0, 3, 1, 1};
  static const std::map<std::string, const void*> constants = {
      {"const TB_ArenaRequest* requests", &kArenaRequest},
      {"const char* const* names", &strings[0]},
      {"const char* const* strings", &strings[0]},
      {"const char* key", "key"},
      {"const char* message", "message"},
      {"const char* name", "float32"},
      {"const char* path", model.path()},
      {"const char* value", "a value too long to be stored inline"},
      {"const int64_t* counts", &kDims[0]},
      {"const int64_t* dims", &kDims[0]},
      {"const int64_t* first", &kDims[0]},
      {"const int64_t* second", &kDims[0]},
      {"const size_t* lengths", &lengths[0]}};
  static const std::set<std::string> scratch = {
      "TB_Handle* handles", "char* out", "const void* data", "const void* from",
      "uint64_t* tokens",   "void* arg", "void* data",       "void* to"};
  const std::string declaration = parameter.type + " " + parameter.name;
  if (parameter.name == "path" &&
      (function.name.starts_with("TB_Save") || function.name == "TB_ConvertFile" ||
       function.name.starts_with("TB_NewWriter"))) {
    const auto old = std::make_shared<TempFile>("old");
    kept_.push_back(old);
    value = bits(old->path());
    is_left_right = [old] { return read_file(old->path()) == "old"; };
    settle = [old] { old->write("old"); };
  } else if (parameter.name == "data" && kEncoded.contains(function.name)) {
    value = bits(kEncoded.at(function.name).data());
  } else if (declaration == "size_t* offsets") {
    is_left_right = [offset = point_to<size_t>(7)] { return *offset == 7; };
  } else if (constants.contains(declaration)) {
    value = bits(constants.at(declaration));
  } else if (scratch.contains(declaration)) {
    point_to_array(std::vector<uint64_t>(kBytes));
  } else if (declaration == "const int64_t* starts") {
    point_to_array<int64_t>({0, 0});
  } else if (declaration == "const int64_t* steps") {
    point_to_array<int64_t>({1, 1});
  } else if (declaration == "const int32_t* axes") {
    point_to_array<int32_t>({1, 0});
  } else {
    return false;
  }
  return true;
}

bool Argument::make_output(const Parameter& parameter) {
  const std::string pointee = parameter.type.substr(0, parameter.type.size() - 1);
  if (pointee == "TB_Handle" || kKindOfType.contains(pointee)) {
    settle = [out = point_to_output<TB_Handle>()] { ok(API(TB_Release)(*out)); };
  } else if (pointee == "void*" || pointee == "const void*" || pointee == "const char*" ||
             pointee == "size_t") {
    point_to_output<uintptr_t>();
  } else if (parameter.name == "buffer_handle") {
    point_to_output<int64_t>(TB_NO_BUFFER_HANDLE);
  } else {
    return false;
  }
  return true;
}

bool Argument::make_callbacks(const Parameter& parameter) {
  const std::string& name = parameter.type;
  if (name == "TB_Deallocator") {
    value = reinterpret_cast<uintptr_t>(+[](void*, size_t, void*) { pay(); });
  } else if (name == "void (*)(TB_Status result, void* arg)") {
    value = reinterpret_cast<uintptr_t>(+[](TB_Status, void*) { pay(); });
  } else if (name == "const TB_AllocatorSpec*") {
    point_to_sized(kAllocatorSpec);
  } else if (name == "const TB_DelegateSpec*") {
    point_to_sized(kDelegateSpec);
  } else if (name == "const TB_FileReader*") {
    const auto read = [](int64_t offset, void* to, size_t length, void*) {
      kModel.copy(static_cast<char*>(to), length, offset);
      return TB_Status{0};
    };
    point_to_sized(TB_FileReader{
        .file_size = std::ssize(kModel), .read = read, .destroy = [](void*) { pay(); }});
  } else {
    return false;
  }
  settle = [] { ++ledger.owed; };
  return true;
}

bool Argument::make_struct(const Parameter& parameter) {
  const std::string& name = parameter.type;
  if (name == "const TB_TensorSpec*" || name == "TB_TensorSpec*") {
    point_to_sized(kTensorSpec);
  } else if (name == "const TB_Quantization*") {
    point_to_sized(kPerChannel);
  } else if (name == "const TB_CopyOptions*") {
    point_to_sized(TB_CopyOptions{.scales = kPerChannel.scales, .count = 2});
  } else if (name == "const TB_OpenOptions*") {
    point_to_sized(TB_OpenOptions{});
  } else if (name == "const TB_SaveOptions*") {
    point_to_sized(TB_SaveOptions{.format = TB_FORMAT_NPZ, .dtype = TB_FLOAT64});
  } else if (name == "const TB_ConvertOptions*") {
    point_to_sized(TB_ConvertOptions{});
  } else if (name == "const TB_InterruptCheck*" || name == "TB_InterruptCheck*") {
    point_to_sized(TB_InterruptCheck{});
  } else if (name == "TB_DelegateSpec*") {
    point_to_sized(TB_DelegateSpec{});
  } else if (name == "TB_StorageInfo*") {
    point_to_sized(TB_StorageInfo{});
  } else if (name == "TB_MemoryStats*") {
    point_to_sized(TB_MemoryStats{});
  } else if (name == "TB_Metadata*") {
    point_to_sized(TB_Metadata{});
  } else if (name == "const TB_Metadata*") {
    point_to_sized(TB_Metadata{.key = "key", .value = "a value too long to be stored inline"});
  } else if (name == "const TB_DiffOptions*") {
    point_to_sized(TB_DiffOptions{});
  } else if (name == "TB_Difference*") {
    point_to_sized(TB_Difference{});
  } else if (name == "TB_ValueCounts*") {
    point_to_sized(TB_ValueCounts{});
  } else {
    return false;
  }
  return true;
}

bool Argument::make_buffer(const Function& function, const Parameter& parameter) {
  const TB_Buffer full = {kDims, sizeof kDims, [](void*, size_t) { pay(); }};
  if (!parameter.type.ends_with("TB_Buffer*")) return false;
  if (parameter.type.starts_with("const")) {
    point_to(full);
  } else if (function.name == "TB_StorageFromBuffer") {
    offer(full);
  } else if (function.name == "TB_DeleteBuffer") {
    const auto unspent = std::make_shared<TB_Buffer*>(API(TB_NewBuffer)());
    at_end([unspent] { API(TB_DeleteBuffer)(*unspent); });
    value = bits(*unspent);
    settle = [unspent] { *unspent = nullptr; };
  } else {
    bad_values_.push_back({"a buffer in use", bits(keep(full))});
    settle = [buffer = offer(TB_Buffer{})] {
      buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
      *buffer = {};
    };
  }
  return true;
}

bool Argument::make_foreign(const Function& function, const Parameter& parameter) {
  static int64_t elements[6];
  static const void* buffers[] = {nullptr, elements};
  const DLTensor tensor = {elements, {kDLCPU, 0}, 2, {kDLInt, 64, 1}, const_cast<int64_t*>(kDims)};
  const auto release = [](auto* self) {
    self->release = nullptr;
    pay();
  };
  const std::string& name = parameter.type;
  if (name == "struct DLManagedTensorVersioned*") {
    offer(
        DLManagedTensorVersioned{.major = 1, .deleter = [](auto*) { pay(); }, .dl_tensor = tensor});
  } else if (name == "struct DLManagedTensor*") {
    offer(DLManagedTensor{.dl_tensor = tensor, .deleter = [](auto*) { pay(); }});
  } else if (name == "struct DLManagedTensorVersioned**") {
    settle = [out = point_to_output<DLManagedTensorVersioned*>()] { (*out)->deleter(*out); };
  } else if (name == "struct DLManagedTensor**") {
    settle = [out = point_to_output<DLManagedTensor*>()] { (*out)->deleter(*out); };
  } else if (name == "const struct ArrowSchema*") {
    point_to(ArrowSchema{.format = "l", .release = release});
  } else if (name == "struct ArrowArray*" && function.name == "TB_FromArrow") {
    offer(ArrowArray{.length = 6, .n_buffers = 2, .buffers = buffers, .release = release});
  } else if (name == "struct ArrowSchema*") {
    settle = [out = point_to_output<ArrowSchema>()] { out->release(out); };
  } else if (name == "struct ArrowArray*") {
    settle = [out = point_to_output<ArrowArray>()] { out->release(out); };
  } else {
    return false;
  }
  return true;
}

}  // namespace test
