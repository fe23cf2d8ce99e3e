// tensorbuf._native: thin functions over the C API, on which the Python classes are written.
#include <nanobind/stl/vector.h>

#include <vector>

#include "handle.h"

namespace tensorbuf::python {
namespace {

nb::tuple MemoryStats() {
  TB_MemoryStats stats{};
  stats.struct_size = sizeof(stats);
  Check(tb.GetMemoryStats(&stats));
  return nb::make_tuple(stats.live_handles, stats.live_storages, stats.allocated_bytes,
                        stats.peak_allocated_bytes, stats.wrapped_bytes, stats.mapped_bytes);
}

std::vector<TB_Handle> LiveHandles() {
  std::vector<TB_Handle> handles;
  size_t count = 0;
  do {
    handles.resize(count);
    Check(tb.ListLiveHandles(handles.data(), handles.size(), &count));
  } while (count > handles.size());
  handles.resize(count);
  return handles;
}

void BindTypes(nb::module_& m) {
  m.def("type_at", tb.TypeAt);
  m.def("type_family", tb.TypeFamily);
  m.def("type_bits", tb.TypeBits);
  m.def("type_block_length", tb.TypeBlockLength);
  m.def("type_name", tb.TypeName);
  m.def("type_to_foreign", tb.TypeToForeign);
  m.def("type_from_foreign", tb.TypeFromForeign);
}

void Bind(nb::module_& m) {
  const std::string path = ChooseLibrary();
  WatchForExit();
  // Objects that native code still holds at exit are not a fault.
  nb::set_leak_warnings(false);

  m.attr("LIBRARY_PATH") = nb::bytes(path.c_str());
  m.attr("LIBRARY_VERSION") = tb.Version();
  m.attr("VERSION") = int{TB_VERSION};
  m.def("memory_stats", MemoryStats);
  m.def("live_handles", LiveHandles);

  nb::class_<Handle> handle = BindHandle(m, BufferSlots());
  BindAllocator(m);
  BindArrow(m);
  BindArrowNulls(m);
  BindBatch(m);
  BindBuffer(m);
  BindBufferProtocol(m);
  BindCopy(m);
  BindDelegate(m);
  BindDLPack(m, handle);
  BindFile(m);
  BindHandover(m);
  BindMaking(m);
  BindReadiness(m);
  BindStorage(m);
  BindTensor(m);
  BindTypes(m);
  BindValueRange(m);
  BindWriter(m);
}

}  // namespace
}  // namespace tensorbuf::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares the parameter.
NB_MODULE(_native, m) { tensorbuf::python::Bind(m); }
