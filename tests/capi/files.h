// Files that tests make for themselves, and what the kernel says of this process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <string_view>

#include "tests/system.h"
#ifdef _WIN32
#include <psapi.h>
#endif

namespace test {

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), reinterpret_cast<const char*>(&value + 1)};
}

inline std::string safetensors(const std::string& header, const std::string& data = "") {
  return bytes_of(uint64_t{header.size()}) + header + data;
}

inline std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(std::filesystem::path(path), std::ios::binary).rdbuf();
  return text.str();
}

inline int64_t entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

#ifdef _WIN32
// Handles are small multiples of four.
inline int64_t open_descriptors() {
  int64_t count = 0;
  DWORD flags = 0;
  for (LONG handle = 4; handle < 4096; handle += 4) {
    count += GetHandleInformation(LongToHandle(handle), &flags) ? 1 : 0;
  }
  return count;
}

inline std::string mapped_files() {
  std::string names;
  MEMORY_BASIC_INFORMATION region{};
  for (char* at = nullptr; VirtualQuery(at, &region, sizeof region); at += region.RegionSize) {
    char name[MAX_PATH];
    if (region.Type == MEM_MAPPED) {
      names.append(name, GetMappedFileNameA(GetCurrentProcess(), at, name, sizeof name));
    }
  }
  return names;
}
#else
inline int64_t open_descriptors() { return entries_in("/proc/self/fd"); }
inline std::string mapped_files() { return read_file("/proc/self/maps"); }
#endif

inline std::string unused_path() {
  std::random_device random;
  const std::string name = "tensorbuf-" + std::to_string(uint64_t{random()} << 32 | random());
  return (std::filesystem::temp_directory_path() / name).generic_string();
}

class TempFile {
 public:
  explicit TempFile(std::string_view content) { write(content); }
  TempFile(const TempFile&) = delete;
  ~TempFile() { std::remove(path()); }

  const char* path() const { return path_.c_str(); }
  void write(std::string_view content) const { std::ofstream(path_, std::ios::binary) << content; }
  bool is_mapped() const {
    return mapped_files().find(path_.substr(path_.rfind('/') + 1)) != std::string::npos;
  }

 private:
  std::string path_ = unused_path() + ".safetensors";
};

class TempFolder {
 public:
  TempFolder() { std::filesystem::create_directory(path_); }
  TempFolder(const TempFolder&) = delete;
  ~TempFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string path(const std::string& name) const { return path_ + "/" + name; }
  int64_t entries() const { return entries_in(path_.c_str()); }

  // Gives the file's path.
  std::string write(const std::string& name, std::string_view content) const {
    std::ofstream(std::filesystem::path(path(name)), std::ios::binary) << content;
    return path(name);
  }

 private:
  std::string path_ = unused_path();
};

}  // namespace test
