// Reading a storage's description.
#ifndef TENSORBUF_PYTHON_STORAGE_H_
#define TENSORBUF_PYTHON_STORAGE_H_

#include "handle.h"

namespace tensorbuf::python {

// The allocator's name in it lasts until `storage` is closed.
inline TB_StorageInfo InfoOf(const Handle& storage) {
  TB_StorageInfo info{};
  info.struct_size = sizeof(info);
  Check(tb.GetStorageInfo(storage.Get(), &info));
  return info;
}

}  // namespace tensorbuf::python

#endif
