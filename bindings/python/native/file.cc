// Opening files, and reading their names, tensors and metadata.
#include <nanobind/stl/string_view.h>

#include "handle.h"

namespace tensorbuf::python {
namespace {

nb::object Open(const nb::bytes& path, uint32_t flags) {
  const char* text = CPath(path);
  TB_File file = 0;
  Check(WithoutGil([&] { return tb.OpenFile(text, flags, &file); }));
  return Wrap(TB_KIND_FILE, file);
}

nb::object OpenStorage(const Handle& storage) {
  const TB_Storage source = storage.Get();
  TB_File file = 0;
  Check(WithoutGil([&] { return tb.OpenFileFromStorage(source, nullptr, &file); }));
  return Wrap(TB_KIND_FILE, file);
}

int64_t TensorCount(const Handle& file) { return CheckAnswer(tb.FileTensorCount(file.Get())); }

nb::str TensorName(const Handle& file, int64_t index) {
  if (index < 0 || index >= TensorCount(file)) throw nb::index_error("no tensor at that index");
  return Decode(tb.FileTensorName(file.Get(), index));
}

// None if the file has no such tensor.
nb::object FindTensor(const Handle& file, std::string_view name) {
  const TB_File source = file.Get();
  if (name.find('\0') != std::string_view::npos) return nb::none();
  TB_Tensor tensor = 0;
  const TB_Status status = tb.FindTensor(source, CString(name, "name"), &tensor);
  if (tb.GetCode(status) == TB_CODE_NOT_FOUND) return nb::none();
  Check(status);
  return Wrap(TB_KIND_TENSOR, tensor);
}

nb::dict Metadata(const Handle& file) {
  const Handle held = file.Retain();
  nb::dict metadata;
  const int64_t count = CheckAnswer(tb.FileMetadataCount(held.Get()));
  for (int64_t index = 0; index < count; ++index) {
    TB_Metadata entry{};
    entry.struct_size = sizeof(entry);
    Check(tb.FileMetadataAt(held.Get(), index, &entry));
    metadata[Decode({entry.key, entry.key_length})] = Decode({entry.value, entry.value_length});
  }
  return metadata;
}

}  // namespace

void BindFile(nb::module_& m) {
  m.attr("OPEN_IN_MEMORY") = int{TB_OPEN_IN_MEMORY};
  m.def("open_file", Open);
  m.def("open_storage", OpenStorage);
  m.def("file_tensor_count", TensorCount);
  m.def("file_tensor_name", TensorName);
  m.def("find_tensor", FindTensor);
  m.def("file_metadata", Metadata);
}

}  // namespace tensorbuf::python
