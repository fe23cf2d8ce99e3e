// Opening tensor files.
#ifndef TENSORBUF_CPP_FILE_HPP_
#define TENSORBUF_CPP_FILE_HPP_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "tensorbuf/cpp/storage.hpp"
#include "tensorbuf/cpp/tensor.hpp"

namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {

class File : public detail::Handle<File, TB_KIND_FILE> {
 public:
  File() noexcept {}

  static File open(const std::string& path, uint32_t flags = 0) {
    return detail::make<File>(TB_OpenFile, detail::c_text(path), flags);
  }
  /// These two set `struct_size` themselves.
  static File open(const std::string& path, TB_OpenOptions options) {
    options.struct_size = sizeof options;
    return detail::make<File>(TB_OpenFileWithOptions, detail::c_text(path), &options);
  }
  static File open(const Storage& storage, TB_OpenOptions options = {}) {
    options.struct_size = sizeof options;
    return detail::make<File>(TB_OpenFileFromStorage, storage.handle(), &options);
  }

  int32_t format() const noexcept { return TB_FileFormat(handle()); }

  /// In the file's own order.
  std::vector<std::string> names() const { return each_text(TB_FileTensorName); }
  /// The same, but each one different, as TB_FileTensorKey gives them.
  std::vector<std::string> keys() const { return each_text(TB_FileTensorKey); }
  int64_t tensor_count() const noexcept { return TB_FileTensorCount(handle()); }
  /// -1 if there is no such tensor.
  int64_t index_of(const std::string& name) const {
    return TB_FileTensorIndex(handle(), detail::c_text(name));
  }
  Tensor tensor_at(int64_t index) const {
    return detail::make<Tensor>(TB_FileTensorAt, handle(), index);
  }
  TB_TensorSpec spec_at(int64_t index) const {
    return detail::fill<TB_TensorSpec>(TB_GetFileTensorSpec, handle(), index);
  }
  Tensor tensor(const std::string& name) const {
    return detail::make<Tensor>(TB_FindTensor, handle(), detail::c_text(name));
  }

  struct Metadata {
    std::string key;
    std::string value;
    bool is_json;
  };

  /// In the file's own order.
  std::vector<Metadata> metadata() const {
    std::vector<Metadata> entries;
    for (int64_t i = 0; i < TB_FileMetadataCount(handle()); ++i) {
      const auto entry = detail::fill<TB_Metadata>(TB_FileMetadataAt, handle(), i);
      entries.push_back(
          {{entry.key, entry.key_length}, {entry.value, entry.value_length}, entry.is_json != 0});
    }
    return entries;
  }

 private:
  std::vector<std::string> each_text(const char* (*text_at)(TB_File, int64_t)) const {
    std::vector<std::string> list;
    for (int64_t i = 0; i < tensor_count(); ++i) list.emplace_back(text_at(handle(), i));
    return list;
  }
};

}  // namespace TENSORBUF_CPP_ABI
}  // namespace tensorbuf

#endif
