// Saving files.
#include <nanobind/stl/string_view.h>

#include "dims.h"
#include "readiness.h"

namespace tensorbuf::python {
namespace {

using namespace nb::literals;

// To a writer, these two codes mean a full disk and a name that is taken.
void CheckWriter(TB_Status status) {
  const int32_t code = tb.GetCode(status);
  if (code == TB_CODE_RESOURCE_EXHAUSTED) RaiseAs(PyExc_OSError, status);
  if (code == TB_CODE_ALREADY_EXISTS) RaiseAs(PyExc_ValueError, status);
  Check(status);
}

nb::object NewWriter(nb::handle path, int32_t format, bool compress) {
  const char* text = path.is_none() ? nullptr : CPath(nb::cast<nb::bytes>(path));
  TB_Writer writer = 0;
  CheckWriter(WithoutGil(
      [&] { return tb.NewWriter(text, format, compress ? TB_SAVE_COMPRESS : 0, &writer); }));
  return Wrap(TB_KIND_WRITER, writer);
}

void AddMetadata(const Handle& writer, std::string_view key, std::string_view value) {
  CheckWriter(tb.WriterAddMetadata(writer.Get(), CString(key, "a metadata key"),
                                   CString(value, "a metadata value")));
}

void Declare(const Handle& writer, std::string_view name, nb::handle shape, int32_t dtype) {
  const Dims dims(shape, "shape");
  CheckWriter(
      tb.WriterDeclareTensor(writer.Get(), CString(name, "name"), dtype, dims.data(), dims.rank()));
}

void Write(const Handle& writer, std::string_view name, const Handle& tensor, uint32_t flags) {
  const TB_Writer target = writer.Get();
  const TB_Tensor source = tensor.Get();
  const char* text = CString(name, "name");
  WaitAhead(source, TB_ACCESS_READ);
  const TB_Status status =
      WithoutGil([&] { return tb.WriterWriteTensor(target, text, source, flags); });
  if (tb.GetCode(status) == TB_CODE_NOT_FOUND) RaiseAs(PyExc_ValueError, status);
  CheckWriter(status);
}

void Commit(const Handle& writer, uintptr_t buffer) {
  const TB_Writer target = writer.Get();
  CheckWriter(
      WithoutGil([&] { return tb.WriterCommit(target, reinterpret_cast<TB_Buffer*>(buffer)); }));
}

}  // namespace

void BindWriter(nb::module_& m) {
  m.attr("FORMATS") = nb::dict();
  m.attr("FORMATS")["safetensors"] = int{TB_FORMAT_SAFETENSORS};
  m.attr("FORMATS")["npy"] = int{TB_FORMAT_NPY};
  m.attr("FORMATS")["npz"] = int{TB_FORMAT_NPZ};
  m.def("new_writer", NewWriter, "path"_a.none(), "format"_a, "compress"_a);
  m.def("add_metadata", AddMetadata);
  m.def("declare_tensor", Declare);
  m.def("write_tensor", Write);
  m.def("commit", Commit);
}

}  // namespace tensorbuf::python
