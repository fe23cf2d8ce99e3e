#include "core/os/replacement_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>

#include "core/base/error.h"
#include "core/base/lock.h"
#include "core/os/file.h"
#include "core/os/folder.h"
#include "core/os/posix/calls.h"
#include "core/os/posix/permissions.h"
#include "core/os/process.h"

namespace tb::os {
namespace {

struct Destination {
  std::string path;
  bool is_link = false;
};

// Unlike realpath, this also follows a link to a file that does not exist yet.
Destination follow_links(const std::string& given) {
  constexpr int kMaxLinks = 40;
  std::string path = given;
  for (int links = 0; links <= kMaxLinks; ++links) {
    std::string target(PATH_MAX, '\0');
    const ssize_t length = uninterrupted(readlink, path.c_str(), target.data(), target.size());
    if (length < 0 && (errno == EINVAL || errno == ENOENT)) return {path};
    if (length < 0) fail_last_error("save to", given);
    target.resize(length);
    if (!target.starts_with('/')) target.insert(0, folder_of(path));
    if (is_cached_blob(target)) return {path, true};
    path = std::move(target);
  }
  errno = ELOOP;
  fail_last_error("save to", given);
}

// Where the system does not say, as Linux before 5.8, it refuses the rename.
bool is_mount_point([[maybe_unused]] const Descriptor& folder,
                    [[maybe_unused]] const std::string& name) {
#ifdef __GLIBC__
  constexpr uint64_t kMountRoot = 0x2000;  // STATX_ATTR_MOUNT_ROOT
  struct statx status{};
  return uninterrupted(statx, folder.number(), name.c_str(), 0, 0, &status) == 0 &&
         (status.stx_attributes & kMountRoot) != 0;
#else
  return false;
#endif
}

// Following links by hand passes by the kernel's own judgement of them, so ask for it.
void check_link(const std::string& link, const std::string& target) {
  struct stat status{};
  if (uninterrupted(stat, link.c_str(), &status) != 0) {
    // Such as a stranger's link in /tmp, under fs.protected_symlinks.
    if (errno != ENOENT) fail_last_error("save to", link);
  } else if (uninterrupted(stat, target.c_str(), &status) != 0) {
    if (errno != ENOENT) fail_last_error("save to", link);
    // Such as /dev/stdout, or /proc/self/fd/3 for a deleted file.
    fail_argument(quote(link), " leads to a pipe or a file with no name, which cannot be replaced");
  }
}

std::string path_in_proc(const Descriptor& open) { return concat("/proc/self/fd/", open.number()); }

}  // namespace

class ReplacementFile::State {
 public:
  State(std::string path, const std::string& model);

  void write_at(int64_t offset, std::span<const std::byte> bytes);
  void truncate(int64_t size);
  void commit();

 private:
  // Removes the name unless it was renamed.
  struct TemporaryName {
    explicit TemporaryName(const Descriptor& in_folder) : folder(in_folder) {}
    TemporaryName(const TemporaryName&) = delete;
    TemporaryName& operator=(const TemporaryName&) = delete;
    ~TemporaryName();

    const Descriptor& folder;
    std::string name;
    uint32_t made_at_fork_depth = 0;
  };

  std::optional<OldFile> check_old_file() const;
  void create(bool is_private);
  template <class Create>
  void take_temporary_name(Create create_as);

  std::string path_;            // as given, for messages
  std::string target_;          // after symbolic links
  std::string name_;            // of the target, in its folder
  bool replaces_link_ = false;  // the target is a link to a file that others share
  Descriptor folder_;
  Descriptor file_;
  TemporaryName temporary_{folder_};
  size_t bytes_since_writeback_ = 0;
};

ReplacementFile::ReplacementFile(std::string path, const std::string& model)
    : state_(std::make_unique<State>(std::move(path), model)) {}
ReplacementFile::~ReplacementFile() = default;
void ReplacementFile::write_at(int64_t offset, std::span<const std::byte> bytes) {
  state_->write_at(offset, bytes);
}
void ReplacementFile::truncate(int64_t size) { state_->truncate(size); }
void ReplacementFile::commit() { state_->commit(); }

ReplacementFile::State::TemporaryName::~TemporaryName() {
  // A fork's child must not remove what its parent is still writing.
  if (!name.empty() && made_at_fork_depth == fork_depth())
    uninterrupted(unlinkat, folder.number(), name.c_str(), 0);
}

ReplacementFile::State::State(std::string path, const std::string& model) : path_(std::move(path)) {
  if (path_.empty()) fail_argument("path is empty");
  Destination destination = follow_links(path_);
  target_ = std::move(destination.path);
  replaces_link_ = destination.is_link;
  if (target_ != path_) check_link(path_, target_);
  const std::string folder = folder_of(target_);
  name_ = target_.size() > folder.size() ? target_.substr(folder.size()) : ".";
  folder_ = Descriptor(uninterrupted(open, folder.empty() ? "." : folder.c_str(),
                                     O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder_.is_open()) fail_last_error("open the folder of", target_);
  // A replacement stays private until it has the old file's permissions.
  std::optional<OldFile> old = check_old_file();
  if (struct stat status{}; !old && !model.empty()) {
    if (uninterrupted(stat, model.c_str(), &status) != 0) fail_last_error("examine", model);
    old.emplace(OldFile{status, model, model, path_});
  }
  create(old.has_value());
  if (old) copy_permissions(file_, *old);
}

// Nothing if there is none. Renaming could replace anything, so refuse what a plain write would.
std::optional<OldFile> ReplacementFile::State::check_old_file() const {
  if (replaces_link_) return std::nullopt;
  struct stat old{};
  if (uninterrupted(fstatat, folder_.number(), name_.c_str(), &old, 0) != 0) {
    if (errno == ENOENT) return std::nullopt;
    fail_last_error("save to", path_);
  }
  if (!S_ISREG(old.st_mode)) fail_argument(quote(path_), " exists and is not a regular file");
  if (is_mount_point(folder_, name_)) fail_mount_point(path_);
  if (uninterrupted(faccessat, folder_.number(), name_.c_str(), W_OK, AT_EACCESS) != 0)
    fail_last_error("replace", path_);
  return OldFile{old, concat(path_in_proc(folder_), "/", name_), target_, path_};
}

template <class Create>
void ReplacementFile::State::take_temporary_name(Create create_as) {
  std::string name = concat(".tensorbuf-", random_number(), ".tmp");
  if (!create_as(name.c_str())) fail_last_error("make a file beside", path_);
  temporary_.name = std::move(name);
  temporary_.made_at_fork_depth = fork_depth();
}

void ReplacementFile::State::create(bool is_private) {
  const mode_t mode = is_private ? 0600 : 0666;
#ifdef O_TMPFILE
  file_ = Descriptor(
      uninterrupted(openat, folder_.number(), ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  // A file with no name can be given one only through /proc.
  if (file_.is_open() && access(path_in_proc(file_).c_str(), F_OK) == 0) return;
  file_ = Descriptor();
#endif
  take_temporary_name([&](const char* name) {
    file_ = Descriptor(uninterrupted(openat, folder_.number(), name,
                                     O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
    return file_.is_open();
  });
}

void ReplacementFile::State::write_at(int64_t offset, std::span<const std::byte> bytes) {
  if (const uint64_t limit = file_size_limit(); offset + bytes.size() > limit) {
    fail(TB_CODE_RESOURCE_EXHAUSTED, "cannot write ", quote(path_),
         ": it is too large for the limit on a file's size (RLIMIT_FSIZE), which is ", limit);
  }
  bytes_since_writeback_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t count = uninterrupted(pwrite, file_.number(), bytes.data(), bytes.size(), offset);
    if (count < 0) fail_last_error("write", path_);
    bytes = bytes.subspan(count);
    offset += count;
  }
  // Starting the disk's work early leaves little for commit() to wait for.
  constexpr size_t kWritebackBytes = size_t{8} << 20;
  if (bytes_since_writeback_ < kWritebackBytes) return;
#ifdef SYNC_FILE_RANGE_WRITE
  sync_file_range(file_.number(), 0, 0, SYNC_FILE_RANGE_WRITE);
#endif
  bytes_since_writeback_ = 0;
}

void ReplacementFile::State::truncate(int64_t size) {
  if (uninterrupted(ftruncate, file_.number(), size) != 0) fail_last_error("write", path_);
}

void ReplacementFile::State::commit() {
  if (const std::optional<OldFile> old = check_old_file()) {
    copy_permissions(file_, *old);
    copy_owner(file_, *old);
  }
  if (sync_to_disk(file_) != 0) fail_last_error("write", path_);
  if (temporary_.name.empty()) {
    take_temporary_name([&](const char* name) {
      return uninterrupted(linkat, AT_FDCWD, path_in_proc(file_).c_str(), folder_.number(), name,
                           AT_SYMLINK_FOLLOW) == 0;
    });
  }
  if (uninterrupted(renameat, folder_.number(), temporary_.name.c_str(), folder_.number(),
                    name_.c_str()) != 0) {
    if (errno == EBUSY) fail_mount_point(path_);
    fail_last_error("replace", path_);
  }
  temporary_.name.clear();
  // Some file systems cannot sync a folder.
  if (sync_to_disk(folder_) != 0 && errno != EINVAL) {
    fail_last_error("confirm that the disk holds the new", path_);
  }
}

}  // namespace tb::os
