// minizip's table of file functions, over an object of ours.
#pragma once

#include <minizip/ioapi.h>

#include <cstdint>

namespace tb {

// `File` has `position`, `size()`, and `transfer(void* bytes, size)`, which reads or writes at the
// position, even one past the end, returns how much it moved and does not throw.
template <class File>
zlib_filefunc64_def zip_functions(File& file) {
  const auto transfer = [](voidpf self, voidpf /*stream*/, auto* bytes, uLong size) -> uLong {
    File& target = *static_cast<File*>(self);
    const size_t moved = target.transfer(const_cast<void*>(static_cast<const void*>(bytes)), size);
    target.position += moved;
    return moved;
  };
  zlib_filefunc64_def functions{};
  functions.opaque = &file;
  functions.zopen64_file = [](voidpf self, const void* /*name*/, int /*mode*/) { return self; };
  functions.zread_file = transfer;
  functions.zwrite_file = transfer;
  functions.ztell64_file = [](voidpf self, voidpf /*stream*/) -> ZPOS64_T {
    return static_cast<File*>(self)->position;
  };
  functions.zseek64_file = [](voidpf self, voidpf /*stream*/, ZPOS64_T offset, int origin) -> long {
    File& target = *static_cast<File*>(self);
    if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += target.position;
    if (origin == ZLIB_FILEFUNC_SEEK_END) offset += target.size();
    target.position = offset;
    return 0;
  };
  functions.zclose_file = [](voidpf /*self*/, voidpf /*stream*/) { return 0; };
  // Asked only after a short read, which minizip would otherwise fill with zeros.
  functions.zerror_file = [](voidpf /*self*/, voidpf /*stream*/) { return 1; };
  return functions;
}

}  // namespace tb
