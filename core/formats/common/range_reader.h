// A file whose bytes are not in memory, and are asked for a range at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/base/object.h"
#include "core/os/file.h"
#include "core/os/module.h"
#include "tensorbuf/file.h"

namespace tb {

class RangeReader : public Object {
 public:
  virtual int64_t size() const = 0;
  // The range lies in the file. An interrupt check may end it.
  virtual void read(int64_t offset, std::span<std::byte> out) const = 0;

  std::string describe() const override { return "reader"; }
};

class DiskReader final : public RangeReader {
 public:
  // The file outlives this.
  explicit DiskReader(const os::InputFile& file) : file_(file) {}

  int64_t size() const override { return file_.size(); }
  void read(int64_t offset, std::span<std::byte> out) const override { file_.read(offset, out); }

 private:
  const os::InputFile& file_;
};

class CallbackReader final : public RangeReader, Deferred {
 public:
  // The most that one callback is asked for.
  static constexpr int64_t kMaxRequestBytes = int64_t{16} << 20;

  explicit CallbackReader(const TB_FileReader& callbacks);

  // From here on, `destroy` is owed. Call it once nothing can fail any more.
  void adopt() noexcept { is_adopted_ = true; }

  int64_t size() const override { return callbacks_.file_size; }
  void read(int64_t offset, std::span<std::byte> out) const override;

 private:
  void destroy(Thread& thread) noexcept override { thread.defer(this); }
  void run(Thread& thread) override;

  TB_FileReader callbacks_;
  std::array<os::ModuleHold, 2> modules_;
  bool is_adopted_ = false;
};

}  // namespace tb
