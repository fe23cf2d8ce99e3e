#include "core/formats/common/tensor_file.h"

namespace tb {

TensorFile::TensorFile(const Source& source)
    : label_(source.label), byte_size_(source.storage.size()), options_(source.options) {
  if (source.file) version_ = source.file->version();
}

void TensorFile::add_name(std::string_view name) {
  options_.check_tensor_count(names_.size() + 1);
  names_.add(name);
}

void TensorFile::add_metadata(std::string_view key, MetadataValue value) {
  options_.check_metadata_count(metadata_keys_.size() + 1);
  metadata_keys_.add(key);
  metadata_values_.push_back(value);
}

void TensorFile::seal(Names names) {
  if (const auto name = names_.seal(); name && names == Names::kUnique) {
    fail_damaged("two tensors are named ", quote(*name));
  }
  if (const auto key = metadata_keys_.seal()) {
    fail_damaged("the metadata has the key ", quote(*key), " twice");
  }
}

std::string TensorFile::context(size_t index) const {
  // A name that is empty or repeats an earlier one does not tell which tensor it is.
  const bool is_clear = !names_[index].empty() && names_.find(names_[index]) == index;
  return concat(label_, ": tensor ", quote(names_[index]),
                is_clear ? "" : concat(" at index ", index));
}

StoredTensor TensorFile::stored(size_t index) const {
  return with_context([&] { return context(index); },
                      [&] {
                        if (names_[index].find('\0') != std::string_view::npos) {
                          fail(TB_CODE_UNIMPLEMENTED,
                               "its name holds a NUL, which a C string cannot");
                        }
                        const StoredTensor found = locate(index);
                        if (found.dims.size() > TB_MAX_RANK) {
                          fail(TB_CODE_UNIMPLEMENTED, "rank ", found.dims.size(),
                               " is over the limit of ", int{TB_MAX_RANK});
                        }
                        stored_size({found.type, found.dims});
                        return found;
                      });
}

Ref<Tensor> TensorFile::tensor(size_t index, const StoredTensor& found) const {
  return with_context([&] { return context(index); },
                      [&] {
                        if (found.needs_decoding() && options_.no_copy) {
                          fail(TB_CODE_FAILED_PRECONDITION, "it is ",
                               found.is_deflated() ? "compressed"
                               : found.big_endian  ? "big-endian"
                                                   : "of strings",
                               ", so it needs a copy, which was forbidden");
                        }
                        if (found.is_deflated())
                          options_.check_inflated_bytes(found.inflated_bytes());
                        return found.load(names_[index]);
                      });
}

std::string TensorFile::describe() const {
  return concat("file ", label_, ", tensors: ", names_.size());
}

}  // namespace tb
