#include "core/formats/common/siblings.h"

#include <algorithm>

#include "core/os/folder.h"

namespace tb {

std::string Siblings::checked_name(std::string_view name, std::string_view what) {
  constexpr std::string_view kSeparators = "/\\";
  const bool has_drive =
      name.size() >= 2 && name[1] == ':' && (name[0] | ' ') >= 'a' && (name[0] | ' ') <= 'z';
  bool leaves = has_drive || name.find_first_of(kSeparators) == 0;
  bool is_special = false;
  std::string plain;
  for (std::string_view rest = name; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find_first_of(kSeparators));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    leaves |= part == "..";
    if (part.empty() || part == ".") continue;
    is_special |= !os::is_plain_name(part);
    plain.append(plain.empty() ? "" : "/").append(part);
  }
  if (leaves) fail_damaged("the ", what, " ", quote(name), " leaves the model's folder");
  if (is_special || plain.empty() || plain.find('\0') != std::string::npos) {
    fail_damaged("the ", what, " ", quote(name), " is not a file's name");
  }
  return plain;
}

std::string Siblings::own_name() const { return path_.substr(os::folder_of(path_).size()); }

Ref<TensorFile> Siblings::open(const std::string& name) const {
  return open_part_(os::InputFile(os::folder_of(path_) + name), options_);
}

os::InputFile Siblings::raw_input(const std::string& name) const {
  const std::string folder = os::folder_of(path_);
  std::optional<os::InputFile> file = os::InputFile::unless_folder(folder + name);
  if (!file) fail_damaged(quote(name), " is a folder");
  const std::string real = os::real_path(file->path()), real_folder = os::real_path(folder + ".");
  const bool is_inside =
      real.starts_with(real_folder.ends_with('/') ? real_folder : real_folder + "/");
  if (!is_inside && os::folder_of(real) != os::folder_of(os::real_path(path_))) {
    fail_damaged(quote(name), " is a link that leaves the model's folder");
  }
  return *std::move(file);
}

std::vector<std::string> Siblings::list() const {
  const std::string folder = os::folder_of(path_);
  return os::list_folder(folder.empty() ? "." : folder);
}

std::string Siblings::describe(std::string_view suffix) const {
  std::vector<std::string> names = list();
  std::erase_if(names, [&](const std::string& name) { return !name.ends_with(suffix); });
  if (names.empty()) return concat("the folder holds no ", suffix, " file");
  return "the folder holds " + quote_some(names);
}

}  // namespace tb
