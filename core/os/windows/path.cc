// Paths as Windows spells them.
#include <algorithm>

#include "core/base/error.h"
#include "core/os/folder.h"
#include "core/os/windows/calls.h"

namespace tb::os {
namespace {

constexpr std::wstring_view kLongPrefix = LR"(\\?\)", kLongNetworkPrefix = LR"(\\?\UNC\)";

// For a call that gives the length, or the room needed if it had too little. Empty if it fails.
template <class Fill>
std::wstring filled_by(Fill fill) {
  for (std::wstring text(MAX_PATH, L'\0');;) {
    const DWORD length = fill(text.data(), static_cast<DWORD>(text.size()));
    const bool fits = length < text.size();
    text.resize(fits ? length : length + 1);
    if (fits) return text;
  }
}

bool is_device_name(std::string_view name) {
  std::string stem(name.substr(0, name.find('.')));
  stem.erase(stem.find_last_not_of(' ') + 1);
  for (char& letter : stem) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  if (stem.starts_with("COM") || stem.starts_with("LPT")) {
    const std::string number = stem.substr(3);
    return (number.size() == 1 && number[0] >= '0' && number[0] <= '9') || number == "\xC2\xB9" ||
           number == "\xC2\xB2" || number == "\xC2\xB3";  // superscripts
  }
  constexpr std::string_view kDevices[] = {"AUX", "CON", "CONIN$", "CONOUT$", "NUL", "PRN"};
  return std::ranges::find(kDevices, stem) != std::end(kDevices);
}

}  // namespace

std::string to_utf8(std::wstring_view text) {
  std::string bytes(text.size() * 3, '\0');
  bytes.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()),
                                   bytes.data(), static_cast<int>(bytes.size()), nullptr, nullptr));
  return bytes;
}

std::wstring system_path(const std::string& path) {
  if (path.empty()) return {};
  constexpr size_t kMostBytes = size_t{3} * 32767;
  if (path.size() > kMostBytes) fail_system_error(ERROR_FILENAME_EXCED_RANGE, "use", path);
  const auto size = static_cast<int>(path.size());
  std::wstring given(size, L'\0');
  given.resize(
      MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path.data(), size, given.data(), size));
  if (given.empty()) fail_argument("the path ", quote(path), " is not UTF-8");
  // The prefix turns off the handling of "/", "." and "..", so that comes first.
  std::wstring full = filled_by([&](wchar_t* out, DWORD room) {
    return GetFullPathNameW(given.c_str(), room, out, nullptr);
  });
  if (full.empty()) fail_last_error("use", path);
  if (full.starts_with(kLongPrefix) || full.starts_with(LR"(\\.\)")) return full;
  return full.starts_with(LR"(\\)") ? full.replace(0, 2, kLongNetworkPrefix)
                                    : full.insert(0, kLongPrefix);
}

// "C:name" is in the working folder of that drive.
std::string folder_of(const std::string& path) {
  const size_t length = path.find_last_of("/\\") + 1;
  return path.substr(0, length == 0 && path.size() >= 2 && path[1] == ':' ? 2 : length);
}

// A colon starts a stream's name, and a dot or a space at the end is dropped.
bool is_plain_name(std::string_view name) {
  return name.find_first_of(":<>\"|?*") == std::string_view::npos && !name.ends_with('.') &&
         !name.ends_with(' ') && !is_device_name(name);
}

std::string real_path(const std::string& path) {
  const std::wstring full = system_path(path);
  const Descriptor file = open_existing(full, 0);
  if (!file.is_open()) {
    if (is_system_failure()) fail_last_error("open", path);
    return path;
  }
  std::wstring real = filled_by([&](wchar_t* out, DWORD room) {
    return GetFinalPathNameByHandleW(handle_of(file), out, room, FILE_NAME_NORMALIZED);
  });
  if (real.empty()) real = full;  // as on some RAM disks
  if (real.starts_with(kLongNetworkPrefix)) {
    real.replace(0, kLongNetworkPrefix.size(), L"//");
  } else if (real.starts_with(kLongPrefix) && real.find(L':') == kLongPrefix.size() + 1) {
    real.erase(0, kLongPrefix.size());
  }
  std::ranges::replace(real, L'\\', L'/');
  return to_utf8(real);
}

}  // namespace tb::os
