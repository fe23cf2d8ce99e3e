// Large allocations and the pool.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "core/memory/allocator.h"
#include "core/memory/pool.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace tb {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

Ref<Storage> allocate(size_t size, const AllocateOptions& options = {}) {
  return allocate_storage(Thread::current(), size, options);
}

TEST(LargeStorage, IsAlignedAndCounted) {
  const int64_t before = Thread::total(Counter::kAllocatedBytes);
  for (const size_t size : {4 * kMiB, 33 * kMiB + 1}) {
    for (const size_t alignment : {size_t{64}, 8 * kMiB}) {
      for (const bool zeroed : {false, true}) {
        const Ref<Storage> storage = allocate(size, {.alignment = alignment, .zeroed = zeroed});
        EXPECT_EQ(storage->address() % alignment, 0);
        EXPECT_GE(storage->allocated_bytes(), size);
        EXPECT_STREQ(storage->allocator_name(), "default");
        EXPECT_EQ(Thread::total(Counter::kAllocatedBytes), before + size);
        for (std::byte* end : {storage->data(), storage->data() + size - 1}) {
          EXPECT_TRUE(!zeroed || *end == std::byte{0});
          *end = std::byte{1};
        }
      }
    }
  }
  EXPECT_EQ(Thread::total(Counter::kAllocatedBytes), before);
}

#ifdef __linux__
// What follows `key` in the kernel's description of the mapping that holds the storage.
std::string mapping_field(const Storage& storage, const std::string& key) {
  std::ifstream maps("/proc/self/smaps");
  bool is_inside = false;
  for (std::string line; std::getline(maps, line);) {
    if (const size_t dash = line.find('-'); dash < line.find(' ')) {
      is_inside = std::stoull(line, nullptr, 16) <= storage.address() &&
                  storage.address() < std::stoull(line.substr(dash + 1), nullptr, 16);
    }
    if (is_inside && line.starts_with(key)) return line.substr(key.size());
  }
  return {};
}

TEST(LargeStorage, IsInHugePages) {
  const bool has_huge_pages = std::filesystem::exists("/sys/kernel/mm/transparent_hugepage");
  for (const size_t size : {4 * kMiB, 33 * kMiB + 1}) {
    for (const size_t alignment : {size_t{64}, 8 * kMiB}) {
      for (const bool zeroed : {false, true}) {
        const Ref<Storage> storage = allocate(size, {.alignment = alignment, .zeroed = zeroed});
        EXPECT_EQ(mapping_field(*storage, "VmFlags:").find(" hg") != std::string::npos,
                  has_huge_pages);
      }
    }
  }
}

// TSan's calloc writes every byte.
#ifndef __SANITIZE_THREAD__
TEST(LargeStorage, IsNotTouchedToBeZeroed) {
  const Ref<Storage> storage = allocate(512 * kMiB, {.zeroed = true});
  EXPECT_LT(std::stoull(mapping_field(*storage, "Rss:")) * 1024, 128 * kMiB);
}
#endif
#endif

TEST(Pool, RoundsSizesUpByAtMostAnEighthAndNotPastItsCap) {
  const Pool pool(100'000);
  EXPECT_EQ(pool.capacity_for(1), 64);
  EXPECT_EQ(pool.capacity_for(8192), 8192);
  EXPECT_EQ(pool.capacity_for(8193), 8192 + 1024);
  EXPECT_EQ(pool.capacity_for(99'000), 100'000);
  EXPECT_EQ(pool.capacity_for(100'001), 100'001);
}

TEST(Pool, ReusesTheNewestBlockOfASimilarSizeAndTheSameAlignment) {
  Pool pool(kMiB);
  os::Block older = pool.take(10'000, 64), newer = pool.take(10'000, 64);
  const std::byte *older_data = older.get(), *newer_data = newer.get();
  pool.give_back(std::move(older), 10'000, 64);
  pool.give_back(std::move(newer), 10'000, 64);
  EXPECT_TRUE(pool.take(5'000, 64));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(pool.take(10'000, 4096).get()) % 4096, 0);
  EXPECT_EQ(pool.idle_bytes(), 2 * 10'240);
  EXPECT_EQ(pool.take(9'900, 64).get(), newer_data);
  EXPECT_EQ(pool.take(10'100, 64).get(), older_data);
  EXPECT_EQ(pool.idle_bytes(), 0);
}

TEST(Pool, FreesTheOldestPastItsCapAndAllBeforeItFails) {
  Pool pool(10'000);
  const auto idle_after_using = [&](size_t size) {
    pool.give_back(pool.take(size, 64), size, 64);
    return pool.idle_bytes();
  };
  EXPECT_EQ(idle_after_using(2048), 2048);
  EXPECT_EQ(idle_after_using(4096), 2048 + 4096);
  EXPECT_EQ(idle_after_using(1024), 2048 + 4096 + 1024);
  EXPECT_EQ(idle_after_using(3072), 4096 + 1024 + 3072);
  EXPECT_EQ(idle_after_using(10'001), 4096 + 1024 + 3072);
  EXPECT_EQ(idle_after_using(10'000), 10'000);
  EXPECT_FALSE(pool.take(kMaxBytes, 64));
  EXPECT_EQ(pool.idle_bytes(), 0);
}

TEST(Pool, NeverLendsABlockTwiceAtOnce) {
  Pool pool(100'000);
  std::vector<std::jthread> threads;
  for (const std::byte mark : {std::byte{1}, std::byte{2}, std::byte{3}}) {
    threads.emplace_back([&pool, mark] {
      for (size_t round = 0; round < 2000; ++round) {
        const size_t size = 20'000 + round % 3 * 10'000;
        os::Block block = pool.take(size, 64);
        *block = mark;
        if (round % 256 == 0) std::this_thread::yield();
        EXPECT_EQ(*block, mark);
        pool.give_back(std::move(block), size, 64);
      }
    });
  }
}

// Storages go back to an allocator as a call into the library ends.
template <class T>
void release(Ref<T>& object) {
  object = {};
  Thread::current().run_deferred();
}

TEST(PoolAllocator, ZeroesAReusedBlockOnRequestAndOutlivesItsHandle) {
  Ref<Allocator> pool = make_pool_allocator(kMiB);
  Ref<Storage> storage = allocate(1000, {pool.get()});
  std::byte* const data = storage->data();
  data[999] = std::byte{7};
  release(storage);
  storage = allocate(1000, {.allocator = pool.get(), .zeroed = true});
  EXPECT_THROW(allocate(kMaxBytes, {pool.get()}), Error);
  release(pool);
  EXPECT_EQ(storage->data(), data);
  EXPECT_EQ(storage->data()[999], std::byte{0});
  EXPECT_STREQ(storage->allocator_name(), "pool");
  release(storage);
}

#ifdef __SANITIZE_ADDRESS__
TEST(Allocators, ShowTheSanitizerWhereBytesEnd) {
  Ref<Allocator> pool = make_pool_allocator(kMiB);
  for (const size_t size : {size_t{3}, size_t{10'001}, 4 * kMiB + 1}) {
    for (const AllocateOptions options : {AllocateOptions{}, {.zeroed = true}, {pool.get()}}) {
      Ref<Storage> storage = allocate(size, options);
      std::byte* const data = storage->data();
      EXPECT_EQ(__asan_region_is_poisoned(data, size + 1), data + size);
      release(storage);
      EXPECT_TRUE(__asan_address_is_poisoned(data));
    }
  }
  release(pool);
}
#endif

}  // namespace
}  // namespace tb
