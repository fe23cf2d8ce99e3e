// Saving tensors one at a time. The rules are stated in tensorbuf/writer.h.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/formats/encoder.h"
#include "core/kernels/copy.h"

namespace tb {

class Writer final : public Object {
 public:
  // Without a path, it writes to memory. A `format` of 0 is taken from the path's suffix.
  Writer(const std::optional<std::string>& path, int32_t format, bool compress);

  bool writes_file() const { return writes_file_; }

  void add_metadata(std::string_view key, std::string_view value);
  void declare(std::string_view name, const Layout& layout);
  void write(std::string_view name, const Tensor& tensor, CopyOptions options);
  // Gives the bytes if they are in memory.
  TB_Buffer commit();

  std::string describe() const override { return "writer of " + label_; }

 private:
  enum class Stage { kDeclaring, kWriting, kCommitted, kFailed };

  template <class Work>
  void exclusively(Stage latest_allowed, Work work);
  template <class Work>
  void change_output(Work work);
  void append_values(const DeclaredTensor& declared, const Tensor& tensor, CopyOptions options);

  std::string label_;
  bool writes_file_;
  std::atomic_flag in_use_;
  Stage stage_ = Stage::kDeclaring;
  Contents contents_;
  // Both go as soon as the writer is committed or has failed, and with them any temporary file.
  std::unique_ptr<Output> output_;
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace tb
