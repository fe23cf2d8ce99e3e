#include "tests/abi/arguments.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <span>
#include <stdexcept>

#include "tests/capi/files.h"
#include "tests/capi/foreign.h"

namespace test {

Ledger ledger;
thread_local bool in_getter = false;

namespace {

// Where the headers allow 0 or NULL although the other arguments are those below.
const std::set<std::pair<std::string, std::string>> kOptional = {
    {"TB_AllocateStorage", "allocator"},
    {"TB_DeleteBuffer", "buffer"},
    {"TB_NewStatus", "message"},
    {"TB_NewStorage", "arg"},
    {"TB_NewStorage", "deallocator"},
    {"TB_NewTensor", "arg"},
    {"TB_NewTensor", "deallocator"},
    {"TB_NewTensorFromSpec", "storage"},
    {"TB_NewWriter", "path"},
    {"TB_OpenFileFromStorage", "options"},
    {"TB_OpenFileWithOptions", "options"},
    {"TB_Release", "handle"},
    {"TB_ReleaseDeallocator", "arg"},
    {"TB_ReleaseDeallocator", "data"},
    {"TB_Rename", "name"},
    {"TB_TensorWaitForReadReady", "data"},
    {"TB_TensorWaitForWriteReady", "data"},
    {"TB_Transpose", "axes"}};

const std::map<std::string, int32_t> kKindOfType = {{"TB_Storage", TB_KIND_STORAGE},
                                                    {"TB_Tensor", TB_KIND_TENSOR},
                                                    {"TB_File", TB_KIND_FILE},
                                                    {"TB_Allocator", TB_KIND_ALLOCATOR},
                                                    {"TB_ReleaseQueue", TB_KIND_RELEASE_QUEUE},
                                                    {"TB_Writer", TB_KIND_WRITER}};

// These say TB_Handle, but take only storages and tensors.
const std::set<std::string> kNeedBytes = {"TB_RetainReadOnly", "TB_SharesRoot",
                                          "TB_IsOnlyReference"};

struct FlagFamily {
  std::vector<uint32_t> flags;
  std::set<std::string> functions;
};

const FlagFamily kFlagFamilies[] = {
    {{TB_MEMORY_READ_ONLY, TB_MEMORY_ZEROED, TB_MEMORY_KEEP_MODULE},
     {"TB_AllocateStorage", "TB_MapStorage", "TB_NewAllocator", "TB_NewQueuedStorage",
      "TB_NewStorage", "TB_StorageFromBuffer"}},
    {{TB_OPEN_IN_MEMORY, TB_OPEN_COPY_ON_WRITE, TB_OPEN_NO_COPY}, {"TB_OpenFile"}},
    {{TB_COPY_SATURATE}, {"TB_CloneTensor", "TB_CopyTensor", "TB_WriterWriteTensor"}},
    {{TB_ARROW_ALLOW_COPY}, {"TB_FromArrow", "TB_ToArrow"}},
    {{TB_SAVE_COMPRESS}, {"TB_NewWriter", "TB_SaveFile"}}};

const std::map<std::string, ffi_type*> kNumberTypes = {
    {"int32_t", &ffi_type_sint32}, {"TB_Status", &ffi_type_sint32}, {"uint32_t", &ffi_type_uint32},
    {"int64_t", &ffi_type_sint64}, {"uint64_t", &ffi_type_uint64},  {"size_t", &ffi_type_uint64}};

// Every tensor is float32 [2, 3], and is called "float32" so that one `name` suits every function.
constexpr int64_t kDims[] = {2, 3};
constexpr size_t kBytes = 24;

struct Number {
  int64_t good;
  std::vector<int64_t> bad;
};

const std::map<std::string, Number> kNumbers = {{"alignment", {0, {3}}},
                                                {"axis", {0, {-1, 2}}},
                                                {"capacity", {kBytes}},
                                                {"code", {0}},
                                                {"count", {1}},
                                                {"dtype", {TB_FLOAT32, {-1, 255}}},
                                                {"flags", {0, {1 << 30}}},
                                                {"format", {TB_FORMAT_NPZ, {-1, 4}}},
                                                {"index", {0}},
                                                {"length", {kBytes}},
                                                {"offset", {0}},
                                                {"rank", {2, {-1, TB_MAX_RANK + 1}}},
                                                {"size", {kBytes}},
                                                {"start", {0}},
                                                {"status", {0}},
                                                {"step", {1, {0}}},
                                                {"system", {TB_SYSTEM_TFLITE_SCHEMA, {0, 99}}},
                                                {"timeout_ns", {0}},
                                                {"token", {7}}};

const std::string kModel =
    safetensors(R"({"__metadata__":{"key":"a value too long to be stored inline"},)"
                R"("float32":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]}})",
                std::string(kBytes, '\0'));

void pay() {
  ++ledger.paid;
  ledger.paid_in_getter += in_getter;
}

uint64_t bits(const auto* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// The bytes are freed with the storage, so a sanitizer sees any later use.
TB_Storage new_storage() {
  char* bytes = new char[kModel.size()];
  kModel.copy(bytes, kModel.size());
  const TB_Deallocator give_back = [](void* data, size_t, void*) {
    delete[] static_cast<char*>(data);
    pay();
  };
  TB_Storage storage = 0;
  ok(API(TB_NewStorage)(bytes, kModel.size(), give_back, nullptr, 0, &storage));
  ++ledger.owed;
  return storage;
}

const TB_TensorSpec kTensorSpec = {.struct_size = sizeof kTensorSpec,
                                   .dtype = TB_FLOAT32,
                                   .rank = 2,
                                   .dims = kDims,
                                   .name = "float32"};

const TB_AllocatorSpec kAllocatorSpec = {
    .struct_size = sizeof kAllocatorSpec,
    .name = "a name too long to be stored inline",
    .allocate = [](size_t size, size_t alignment, void*, void** data, size_t*) -> TB_Status {
      return posix_memalign(data, alignment, size) == 0 ? 0 : TB_CODE_RESOURCE_EXHAUSTED;
    },
    .deallocate = [](void* data, size_t, size_t, void*) { std::free(data); },
    .destroy = [](void*) { pay(); }};

// Takes a new writer as far as `function` needs it to be.
void prepare_writer(TB_Writer writer, const std::string& function) {
  if (function != "TB_WriterWriteTensor" && function != "TB_WriterCommit") return;
  ok(API(TB_WriterDeclareTensor)(writer, "float32", TB_FLOAT32, kDims, 2));
  if (function != "TB_WriterCommit") return;
  const TB_Tensor tensor = new_object(TB_KIND_TENSOR);
  ok(API(TB_WriterWriteTensor)(writer, "float32", tensor, 0));
  ok(API(TB_Release)(tensor));
}

}  // namespace

TB_Handle new_object(int32_t kind) {
  TB_Handle object = 0;
  if (kind == TB_KIND_RELEASE_QUEUE) {
    ok(API(TB_NewReleaseQueue)(&object));
  } else if (kind == TB_KIND_ALLOCATOR) {
    ok(API(TB_NewAllocator)(&kAllocatorSpec, 0, &object));
    ++ledger.owed;
  } else if (kind == TB_KIND_WRITER) {
    ok(API(TB_NewWriter)(nullptr, TB_FORMAT_SAFETENSORS, 0, &object));
  } else if (kind == TB_KIND_STORAGE) {
    object = new_storage();
  } else {
    const TB_Storage storage = new_storage();
    if (kind == TB_KIND_TENSOR) ok(API(TB_NewTensorFromSpec)(&kTensorSpec, storage, &object));
    if (kind == TB_KIND_FILE) ok(API(TB_OpenFileFromStorage)(storage, nullptr, &object));
    ok(API(TB_Release)(storage));
  }
  if (API(TB_HandleKind)(object) != kind) throw std::logic_error("no rule makes this kind");
  return object;
}

Argument::Argument(const Function& function, const Parameter& parameter, size_t choice)
    : optional_(kOptional.contains({function.name, parameter.name})) {
  if (!(make_handle(function, parameter, choice) || make_number(function, parameter) ||
        make_array(function, parameter) || make_output(parameter) ||
        make_struct(function, parameter) || make_foreign(function, parameter))) {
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
T* Argument::point_to_output() {
  T* output = point_to(T{});
  std::ranges::fill(std::as_writable_bytes(std::span(output, 1)), std::byte{0xAB});
  is_left_right = [output] { return bytes_of(*output) == bytes_of(T{}); };
  return output;
}

template <class Struct>
void Argument::point_to_sized(Struct good) {
  bad_values_.push_back({"struct_size 0", bits(keep(Struct{}))});
  point_to(good)->struct_size = sizeof good;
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
  } else if (parameter.type == "TB_Handle" ||
             (function.name == "TB_ReleaseDeallocator" && parameter.name == "arg")) {
    for (const auto& [name, kind] : kKindOfType) kinds_.push_back(kind);
  } else {
    return false;
  }
  type = &ffi_type_uint64;
  value = own(new_object(kinds_[choice % kinds_.size()]));
  if (parameter.type == "TB_Writer") prepare_writer(value, function.name);
  return true;
}

bool Argument::make_number(const Function& function, const Parameter& parameter) {
  if (!kNumberTypes.contains(parameter.type) || !kNumbers.contains(parameter.name)) return false;
  const Number& number = kNumbers.at(parameter.name);
  type = kNumberTypes.at(parameter.type);
  value = number.good;
  for (const int64_t bad : number.bad) {
    bad_values_.push_back({std::to_string(bad), static_cast<uint64_t>(bad)});
  }
  for (const auto& [flags, functions] : kFlagFamilies) {
    if (parameter.name != "flags" || functions.contains(function.name)) continue;
    for (const uint32_t flag : flags) {
      bad_values_.push_back({"another family's flag " + std::to_string(flag), flag});
    }
  }
  return true;
}

bool Argument::make_array(const Function& function, const Parameter& parameter) {
  static const TempFile model(kModel);
  static const std::map<std::string, const void*> constants = {
      {"const char* key", "key"},
      {"const char* message", "message"},
      {"const char* name", "float32"},
      {"const char* path", model.path()},
      {"const char* value", "a value too long to be stored inline"},
      {"const int64_t* dims", &kDims[0]}};
  static const std::set<std::string> scratch = {
      "TB_Handle* handles", "char* out", "const void* data", "const void* from",
      "uint64_t* tokens",   "void* arg", "void* data",       "void* to"};
  const std::string declaration = parameter.type + " " + parameter.name;
  if (parameter.name == "path" &&
      (function.name == "TB_SaveFile" || function.name == "TB_NewWriter")) {
    const auto old = std::make_shared<TempFile>("old");
    kept_.push_back(old);
    value = bits(old->path());
    is_left_right = [old] { return read_file(old->path()) == "old"; };
    settle = [old] { old->write("old"); };
  } else if (constants.contains(declaration)) {
    value = bits(constants.at(declaration));
  } else if (scratch.contains(declaration)) {
    point_to_array(std::vector<uint64_t>(kBytes));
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
  } else if (pointee == "void*" || pointee == "const void*" || pointee == "size_t") {
    point_to_output<uintptr_t>();
  } else {
    return false;
  }
  return true;
}

bool Argument::make_struct(const Function& function, const Parameter& parameter) {
  const TB_Buffer full = {kDims, sizeof kDims, [](void*, size_t) { pay(); }};
  const std::string& name = parameter.type;
  if (name == "TB_Deallocator") {
    value = reinterpret_cast<uintptr_t>(+[](void*, size_t, void*) { pay(); });
    settle = [] { ++ledger.owed; };
  } else if (name == "const TB_AllocatorSpec*") {
    point_to_sized(kAllocatorSpec);
    settle = [] { ++ledger.owed; };
  } else if (name == "const TB_TensorSpec*" || name == "TB_TensorSpec*") {
    point_to_sized(kTensorSpec);
  } else if (name == "TB_StorageInfo*") {
    point_to_sized(TB_StorageInfo{});
  } else if (name == "TB_MemoryStats*") {
    point_to_sized(TB_MemoryStats{});
  } else if (name == "const TB_OpenOptions*") {
    point_to_sized(TB_OpenOptions{});
  } else if (name == "TB_Metadata*") {
    point_to_sized(TB_Metadata{});
  } else if (name == "const TB_Buffer*") {
    point_to(full);
  } else if (name == "TB_Buffer*" && function.name == "TB_StorageFromBuffer") {
    offer(full);
  } else if (name == "TB_Buffer*" &&
             (function.name == "TB_StorageToBuffer" || function.name == "TB_WriterCommit")) {
    settle = [buffer = offer(TB_Buffer{})] {
      buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
      *buffer = {};
    };
  } else if (name == "TB_Buffer*" && function.name == "TB_DeleteBuffer") {
    TB_Buffer** unspent = point_to(API(TB_NewBuffer)());
    kept_.emplace_back(nullptr, [unspent = kept_.back()](void*) {
      API(TB_DeleteBuffer)(*static_cast<TB_Buffer**>(unspent.get()));
    });
    value = bits(*unspent);
    settle = [unspent] { *unspent = nullptr; };
  } else {
    return false;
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
