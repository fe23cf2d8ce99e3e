// npy and npz files, built by NumPy's and the zip format's documents.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tests/capi/files.h"

namespace test {

inline std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                       bool fortran_order = false, char version = 1) {
  const std::string header = "{'descr': " + descr +
                             ", 'fortran_order': " + (fortran_order ? "True" : "False") +
                             ", 'shape': (" + shape + "), }\n";
  const std::string length = bytes_of(header.size()).substr(0, version == 1 ? 2 : 4);
  return std::string("\x93NUMPY") + version + '\0' + length + header + data;
}

inline std::string raw_deflate(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string stream(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(stream.data()), &size,
               reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != Z_OK) {
    throw std::runtime_error("zlib cannot compress");
  }
  return stream.substr(2, size - 6);  // without zlib's own header and checksum
}

struct ZipMember {
  std::string name;
  std::string content;
  uint16_t method = 0;
  uint32_t checksum_error = 0;
  bool zip64 = false;
};

inline std::string zip(const std::vector<ZipMember>& members) {
  const auto u16 = [](size_t number) { return bytes_of(static_cast<uint16_t>(number)); };
  const auto u32 = [](size_t number) { return bytes_of(static_cast<uint32_t>(number)); };
  std::ostringstream body;
  std::ostringstream directory;
  for (const auto& [name, content, method, checksum_error, zip64] : members) {
    const std::string stored = method == Z_DEFLATED ? raw_deflate(content) : content;
    const uLong crc = crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size());
    std::string sizes = u32(stored.size()) + u32(content.size());
    std::string extra;
    if (zip64) {
      sizes.assign(8, '\xFF');
      extra = u16(1) + u16(16) + bytes_of(content.size()) + bytes_of(stored.size());
    }
    const std::string shared = u16(45) + u16(0) + u16(method) + u32(0) + u32(crc + checksum_error) +
                               sizes + u16(name.size()) + u16(extra.size());
    directory << "PK\1\2" << u16(45) << shared << std::string(10, '\0') << u32(body.view().size())
              << name << extra;
    body << "PK\3\4" << shared << name << extra << stored;
  }
  return body.str() + directory.str() + "PK\5\6" + u32(0) + u16(members.size()) +
         u16(members.size()) + u32(directory.view().size()) + u32(body.view().size()) + u16(0);
}

}  // namespace test
