#include "core/formats/common/parted_file.h"

namespace tb {

StoredTensor PartedFile::locate(size_t index) const {
  if (const auto* problem = std::get_if<Error>(&places_[index])) throw Error(*problem);
  const auto& place = std::get<Place>(places_[index]);
  return place.part->locate(place.index);
}

const TensorFile& PartedFile::add_part(Ref<TensorFile> part) {
  set_byte_size((parts_.empty() ? 0 : byte_size()) + part->byte_size());
  add_remarks_of(*part, concat(part->label(), ": "));
  return *parts_.emplace_back(std::move(part));
}

void PartedFile::add_tensor(const TensorFile& part, size_t index) {
  add_name(part.names()[index]);
  places_.emplace_back(Place{&part, index});
}

void PartedFile::add_unreadable(std::string_view name, const Error& problem) {
  add_name(name);
  places_.emplace_back(problem);
}

void PartedFile::add_new_metadata(std::string_view key, MetadataValue value) {
  if (keys_.insert(key).second) add_metadata(key, value);
}

void PartedFile::add_metadata_of(const TensorFile& part) {
  for (size_t i = 0; i < part.metadata_keys().size(); ++i) {
    add_new_metadata(part.metadata_keys()[i], part.metadata_value(i));
  }
}

}  // namespace tb
