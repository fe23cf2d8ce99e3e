#include "core/formats/common/listed_file.h"

#include "core/memory/file_storage.h"

namespace tb {

ListedFile::ListedFile(const Source& source, Habit habit)
    : TensorFile(source),
      reads_(habit == Habit::kRead && (source.options.in_memory ||
                                       (!source.options.no_copy && !source.options.copy_on_write))),
      copies_on_write_(source.options.copy_on_write),
      verifies_(source.options.verify) {
  add_holder(source.storage, source.image ? nullptr : source.file);
}

void ListedFile::add_holder(const Storage& storage, const os::InputFile* file) {
  Holder& holder = holders_[&storage];
  holder.storage = share(storage);
  if (file && reads_) holder.on_disk.emplace(*file, storage.host_bytes());
}

const Storage& ListedFile::add_sibling(const os::InputFile& file) {
  const Ref<Storage> storage = map_file(file, 0, -1, copies_on_write_);
  add_holder(*storage, &file);
  set_byte_size(byte_size() + file.size());
  return *storage;
}

void ListedFile::add(std::string_view name, StoredTensor tensor) {
  add_name(keep(name));
  const Holder& holder = holders_.at(tensor.file);
  tensor.on_disk = holder.on_disk ? &*holder.on_disk : nullptr;
  tensor.verifies =
      verifies_ || tensor.on_disk || tensor.file->allocation_type() != TB_ALLOCATION_MAPPED;
  if (tensor.view_offset) {
    const auto [state, is_new] =
        shared_states_.try_emplace({tensor.file, tensor.offset, tensor.range_size()});
    tensor.state = &state->second;
    tensor.state->is_shared = !is_new;
  } else {
    tensor.state = tensor.member ? &states_.emplace_back() : nullptr;
  }
  if (tensor.attributes) tensor.attributes = &attributes_.emplace_back(*tensor.attributes);
  entries_.push_back({tensor, numbers_.size(), nullptr});
  numbers_.insert(numbers_.end(), tensor.dims.begin(), tensor.dims.end());
  numbers_.insert(numbers_.end(), tensor.strides.begin(), tensor.strides.end());
}

void ListedFile::add_unreadable(std::string_view name, const Error& problem) {
  add_name(keep(name));
  entries_.emplace_back().problem = std::make_unique<Error>(problem);
}

void ListedFile::add_metadata(std::string_view key, MetadataValue value) {
  value.text = keep(value.text);
  TensorFile::add_metadata(keep(key), value);
}

StoredTensor ListedFile::locate(size_t index) const {
  const Entry& entry = entries_[index];
  if (entry.problem) throw Error(*entry.problem);
  StoredTensor tensor = entry.tensor;
  const Ints numbers = Ints(numbers_).subspan(entry.first_number);
  tensor.strides = numbers.subspan(tensor.dims.size(), tensor.strides.size());
  tensor.dims = numbers.first(tensor.dims.size());
  tensor.keeps_copy = tensor.state && tensor.state->is_shared;
  return tensor;
}

}  // namespace tb
