// Files that tests make for themselves, and what the kernel says of this process.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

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
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

inline int64_t entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

inline int64_t open_descriptors() { return entries_in("/proc/self/fd"); }

class TempFile {
 public:
  explicit TempFile(std::string_view content)
      : path_(std::filesystem::temp_directory_path() / "tensorbuf-XXXXXX.safetensors") {
    const int descriptor = mkstemps(path_.data(), sizeof ".safetensors" - 1);
    if (descriptor < 0) throw std::runtime_error("cannot make " + path_);
    close(descriptor);
    write(content);
  }
  TempFile(const TempFile&) = delete;
  ~TempFile() { unlink(path()); }

  const char* path() const { return path_.c_str(); }
  void write(std::string_view content) const { std::ofstream(path_, std::ios::binary) << content; }
  bool is_mapped() const { return read_file("/proc/self/maps").find(path_) != std::string::npos; }

 private:
  std::string path_;
};

class TempFolder {
 public:
  TempFolder() : path_(std::filesystem::temp_directory_path() / "tensorbuf-XXXXXX") {
    if (!mkdtemp(path_.data())) throw std::runtime_error("cannot make " + path_);
  }
  TempFolder(const TempFolder&) = delete;
  ~TempFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string path(const std::string& name) const { return path_ + "/" + name; }
  int64_t entries() const { return entries_in(path_.c_str()); }

  // Gives the file's path.
  std::string write(const std::string& name, std::string_view content) const {
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

 private:
  std::string path_;
};

}  // namespace test
