// The other files of a model, which one of its files names: shards, parts, or a tensor's bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/formats/common/tensor_file.h"

namespace tb {

class Siblings {
 public:
  using OpenPart = Ref<TensorFile>(const os::InputFile& file, const OpenOptions& options);

  // They lie beside `path` as it was given, not as it resolves: Hugging Face's cache links every
  // file of a snapshot into one folder of blobs.
  Siblings(const std::string& path, const OpenOptions& options, OpenPart* open_part)
      : path_(path), options_(options), open_part_(open_part) {}

  // The one spelling of a name that a file gives, so that it cannot have another opened again and
  // again. Throws if it could leave the folder on any system. `what` it is goes in the message.
  static std::string checked_name(std::string_view name, std::string_view what);

  std::string own_name() const;
  // These two take a checked name.
  // Just that file, whatever other parts it has.
  Ref<TensorFile> open(const std::string& name) const;
  // For bytes in no format, which any file would pass for. So here a link must stay in the folder,
  // or lead to the one that the model's own link does.
  os::InputFile raw_input(const std::string& name) const;

  std::vector<std::string> list() const;
  // What the folder holds with this suffix, for a message.
  std::string describe(std::string_view suffix) const;

 private:
  const std::string& path_;
  const OpenOptions& options_;
  OpenPart* open_part_;
};

}  // namespace tb
