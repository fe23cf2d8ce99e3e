// Reading a storage's description, and exporting it.
#ifndef TENSORBUF_PYTHON_STORAGE_H_
#define TENSORBUF_PYTHON_STORAGE_H_

#include <tuple>

#include "handle.h"

namespace tensorbuf::python {

// The allocator's name in it lasts until `storage` is closed.
inline TB_StorageInfo InfoOf(const Handle& storage) {
  TB_StorageInfo info{};
  info.struct_size = sizeof(info);
  Check(tb.GetStorageInfo(storage.Get(), &info));
  return info;
}

// A new descriptor, which the caller closes, and the storage's offset and size in it.
std::tuple<int32_t, size_t, size_t> ExportShared(const Handle& storage);

}  // namespace tensorbuf::python

#endif
