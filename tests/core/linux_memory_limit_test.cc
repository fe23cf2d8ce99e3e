#include "core/os/linux/memory_limit.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace tb::os {
namespace {

// A stand-in for /proc and the cgroup file systems, of a machine with 1,024,000 bytes available.
class AvailableMemory : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    write("meminfo", "MemFree:    10 kB\nMemAvailable:    1000 kB\nSwapFree:    9000 kB\n");
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  void write(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = folder_ + "/" + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  void mount(const std::string& root, const std::string& system,
             const std::string& place = "fs") const {
    write("self/mountinfo",
          "40 36 0:36 " + root + " " + folder_ + "/" + place + " rw - " + system + "\n");
  }

  int64_t available() const { return read_available_memory(folder_); }

 private:
  std::string folder_ = testing::TempDir() + "memory_limit.XXXXXX";
};

TEST_F(AvailableMemory, IsTheMachinesWithoutCgroups) {
  EXPECT_EQ(available(), 1024000);
  write("meminfo", "");
  EXPECT_EQ(available(), INT64_MAX);
}

TEST_F(AvailableMemory, IsTheLeastLeftInAnyAncestorOfVersion2) {
  mount("/", "cgroup2 cgroup2 rw");
  write("self/cgroup", "0::/pod/app\n");
  write("fs/pod/app/memory.max", "max\n");
  EXPECT_EQ(available(), 1024000);

  write("fs/pod/memory.max", "9000\n");
  write("fs/pod/memory.current", "7000\n");
  write("fs/pod/memory.stat", "file 5000\nshmem 4700\ninactive_file 100\nactive_file 200\n");
  EXPECT_EQ(available(), 2300);

  write("fs/pod/app/memory.max", "1000\n");
  write("fs/pod/app/memory.current", "1200\n");
  EXPECT_EQ(available(), 0);
}

TEST_F(AvailableMemory, IsFoundThroughEscapesInMountinfo) {
  mount("/my\\040pod", "cgroup2 cgroup2 rw", "c\\040g\\134");
  write("self/cgroup", "0::/my pod\n");
  write("c g\\/memory.max", "9000\n");
  write("c g\\/memory.current", "7000\n");
  EXPECT_EQ(available(), 2000);
}

TEST_F(AvailableMemory, FollowsVersion1InAContainer) {
  mount("/docker/abc", "cgroup cgroup rw,memory");
  write("self/cgroup", "5:cpu:/other\n4:memory:/docker/abc\n");
  write("fs/memory.limit_in_bytes", "9223372036854771712\n");
  write("fs/memory.usage_in_bytes", "7000\n");
  write("fs/memory.stat", "active_file 1\ntotal_inactive_file 100\ntotal_active_file 200\n");
  EXPECT_EQ(available(), 1024000);

  write("fs/memory.limit_in_bytes", "9000\n");
  EXPECT_EQ(available(), 2300);
}

}  // namespace
}  // namespace tb::os
