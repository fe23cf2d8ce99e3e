// Deallocators, threads and fork. tests/abi races a release against every call.
#include <pthread.h>
#include <unistd.h>
#ifndef _WIN32
#include <sys/wait.h>
#endif

#include <cstring>
#include <functional>
#include <thread>

#include "tests/capi/foreign.h"
#include "tests/capi/support.h"
#include "tests/meeting.h"

namespace test {
namespace {

using Action = std::function<void()>;

char lent_byte;

Handle on_release(Action& action) {
  const TB_Deallocator run = [](void*, size_t, void* arg) { (*static_cast<Action*>(arg))(); };
  return make(TB_NewStorage, &lent_byte, 1, run, &action, 0);
}

void run_on_small_stack(Action action) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{128} * 1024);
  pthread_t thread;
  const auto run = [](void* arg) -> void* {
    (*static_cast<Action*>(arg))();
    return nullptr;
  };
  REQUIRE(pthread_create(&thread, &attributes, run, &action) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

// Goes through every part of the library that has a lock.
void use_everything(TB_ReleaseQueue queue) {
  std::vector<Handle> tensors(300);
  for (Handle& tensor : tensors) tensor = allocate(TB_INT32, {4});
  TB_Buffer* buffer = TB_NewBuffer();
  ok(TB_StorageToBuffer(make(TB_NewQueuedStorage, &lent_byte, 1, queue, 0, 0), buffer));
  TB_DeleteBuffer(buffer);
  uint64_t token = 0;
  size_t count = 0;
  ok(TB_DrainReleaseQueue(queue, 0, &token, 1, &count));
  ok(TB_ListLiveHandles(nullptr, 0, &count));
  message(TB_Release(1));
  describe(tensors[0]);
  stats();
}

}  // namespace

TEST_CASE_METHOD(NoLeaks, "A deallocator runs on the last owner's thread, with no lock held") {
  const Handle queue = make(TB_NewReleaseQueue);
  std::vector<std::thread::id> ran_on;
  Action action = [&] {
    ran_on.push_back(std::this_thread::get_id());
    use_everything(queue);
    std::thread(use_everything, TB_Handle{queue}).join();
  };
  std::thread last_owner(TB_Release, on_release(action).take());
  const std::thread::id its_id = last_owner.get_id();
  last_owner.join();
  TB_Buffer* buffer = TB_NewBuffer();
  ok(TB_StorageToBuffer(on_release(action), buffer));
  TB_DeleteBuffer(buffer);
  CHECK(ran_on == std::vector{its_id, std::this_thread::get_id()});
}

TEST_CASE_METHOD(NoLeaks, "A deallocator finds its own handle already released") {
  TB_Storage storage = 0;
  TB_Status again = 0;
  Action action = [&] { again = TB_Release(storage); };
  storage = on_release(action).take();
  ok(TB_Release(storage));
  CHECK_FAILS(again, kInvalid);
}

TEST_CASE_METHOD(NoLeaks, "A call from a deallocator runs its own deallocators and no others") {
  std::string log;
  Action inner = [&] { log += "inner"; };
  Action outer = [&] {
    log += "(";
    on_release(inner).release();
    log += ")";
  };
  // Equal exports are let go together, so one deallocator is pending while the other runs.
  TB_Buffer* buffers[] = {TB_NewBuffer(), TB_NewBuffer()};
  for (TB_Buffer* buffer : buffers) ok(TB_StorageToBuffer(on_release(outer), buffer));
  for (TB_Buffer* buffer : buffers) TB_DeleteBuffer(buffer);
  CHECK(log == "(inner)(inner)");
}

TEST_CASE_METHOD(NoLeaks, "An allocator's callback may use the library and release the allocator") {
  struct State {
    Handle allocator;
    Handle backing;
    int destroyed = 0;
  } state;
  const TB_AllocatorSpec spec = {
      .struct_size = sizeof spec,
      .name = "nested",
      .allocate =
          [](size_t size, size_t, void* arg, void** data, size_t*) {
            auto& self = *static_cast<State*>(arg);
            self.backing = allocate_storage(size);
            *data = TB_StorageMutableData(self.backing);
            return TB_Release(self.allocator.take());
          },
      .destroy = [](void* arg) { ++static_cast<State*>(arg)->destroyed; },
      .arg = &state};
  state.allocator = make(TB_NewAllocator, &spec, 0);
  Handle storage = make(TB_AllocateStorage, 8, 0, state.allocator, 0);
  CHECK(state.destroyed == 0);
  storage.release();
  CHECK(state.destroyed == 1);
}

TEST_CASE_METHOD(NoLeaks, "A chain of a million deallocators runs on a small stack") {
  Lender lender;
  TB_Storage head = lender.storage().take();
  for (int i = 0; i < 1'000'000; ++i) {
    ok(TB_NewStorage(&lent_byte, 1, TB_ReleaseDeallocator, reinterpret_cast<void*>(head), 0,
                     &head));
  }
  run_on_small_stack([&] { TB_Release(head); });
  CHECK(lender.returns == 1);
}

TEST_CASE_METHOD(NoLeaks, "Long chains of views and round trips are freed on a small stack") {
  const std::function<Handle(TB_Tensor)> links[] = {
      [](TB_Tensor tensor) { return make(TB_Slice, tensor, 0, 0, 1, 1); },
      [](TB_Tensor tensor) {
        return strided(make(TB_SliceStorage, make(TB_TensorStorage, tensor), 0, 4), {1}, {});
      },
      [](TB_Tensor tensor) {
        DLManagedTensorVersioned* managed = nullptr;
        ok(TB_ToDLPack(tensor, &managed));
        return make(TB_FromDLPack, managed);
      },
      [](TB_Tensor tensor) {
        ArrowSchema schema;
        ArrowArray array;
        ok(TB_ToArrow(tensor, 0, &schema, &array));
        Handle back = make(TB_FromArrow, &schema, &array, 0);
        schema.release(&schema);
        return back;
      }};
  for (const auto& link : links) {
    Lender lender;
    Handle head = lender.tensor({1});
    for (int i = 0; i < 20'000; ++i) head = link(head);
    run_on_small_stack([&] { head.release(); });
    CHECK(lender.returns == 1);
  }
}

#ifdef __GLIBC__  // other C libraries end a thread without unwinding it
TEST_CASE_METHOD(NoLeaks, "A thread may exit inside a deallocator, as Python's daemon threads do") {
  for (const int depth : {0, 1, 100}) {
    Lender lender;
    const TB_Storage other = lender.storage().take();
    Action leave = [&] {
      TB_Release(other);
      pthread_exit(nullptr);
    };
    TB_Storage head = on_release(leave).take();
    for (int i = 0; i < depth; ++i) {
      head = make(TB_NewStorage, &lent_byte, 1, TB_ReleaseDeallocator,
                  reinterpret_cast<void*>(head), 0)
                 .take();
    }
    bool returned = false;
    run_on_small_stack([&] { returned = TB_Release(head) == 0; });
    CHECK_FALSE(returned);
    // Deep in a chain, the exit leaves the other deallocator waiting for the next new thread.
    if (depth == 100) std::thread(TB_Release, 0).join();
    CHECK(lender.returns == 1);
  }
}

TEST_CASE_METHOD(NoLeaks, "A thread may exit inside any other callback") {
  Action leave = [] { pthread_exit(nullptr); };
  const auto leaving_tensor = [&] {
    const TB_TensorSpec spec = {.struct_size = sizeof spec, .dtype = TB_INT8};
    return reshape(make(TB_NewTensorFromSpec, &spec, on_release(leave)), {1});
  };
  DLManagedTensorVersioned* managed = nullptr;
  ok(TB_ToDLPack(leaving_tensor(), &managed));
  ArrowSchema schema;
  ArrowArray array;
  ok(TB_ToArrow(leaving_tensor(), 0, &schema, &array));
  schema.release(&schema);
  TB_Buffer* buffer = TB_NewBuffer();
  ok(TB_StorageToBuffer(on_release(leave), buffer));
  const TB_AllocatorSpec spec = {.struct_size = sizeof spec,
                                 .name = "leaving",
                                 .allocate = [](size_t, size_t, void*, void**,
                                                size_t*) -> TB_Status { pthread_exit(nullptr); },
                                 .destroy = [](void*) { pthread_exit(nullptr); }};
  const TB_Allocator allocator = make(TB_NewAllocator, &spec, 0).take();
  TB_Storage out = 0;

  const Action roads[] = {[&] { managed->deleter(managed); }, [&] { array.release(&array); },
                          [&] { TB_DeleteBuffer(buffer); },
                          [&] { TB_AllocateStorage(8, 0, allocator, 0, &out); },
                          [&] { TB_Release(allocator); }};
  for (const Action& road : roads) {
    bool returned = false;
    run_on_small_stack([&] {
      road();
      returned = true;
    });
    CHECK_FALSE(returned);
  }
}
#endif

TEST_CASE_METHOD(NoLeaks, "An exception from a callback does not get out") {
  Action throwing = [] { throw std::runtime_error("from a deallocator"); };
  CHECK(TB_Release(on_release(throwing).take()) == 0);
  const TB_AllocatorSpec spec = {
      .struct_size = sizeof spec,
      .name = "throwing",
      .allocate = [](size_t, size_t, void*, void**, size_t*) -> TB_Status { throw 7; }};
  CHECK_FAILS(make(TB_AllocateStorage, 8, 0, make(TB_NewAllocator, &spec, 0), 0), TB_CODE_UNKNOWN);
}

TEST_CASE_METHOD(NoLeaks, "A thread's last destructors may still use the library") {
  static pthread_key_t key;
  const auto release_late = [](void* handle) {
    counting({4}).release();
    TB_ReleaseDeallocator(nullptr, 0, handle);
  };
  Lender lender;
  REQUIRE(pthread_key_create(&key, release_late) == 0);
  std::thread([&] {
    pthread_setspecific(key, reinterpret_cast<void*>(lender.storage().take()));
  }).join();
  pthread_key_delete(key);
  CHECK(lender.returns == 1);
}

TEST_CASE_METHOD(NoLeaks, "Of two threads that release at once, one succeeds") {
  std::vector<Lender> lenders(5000);
  std::vector<TB_Tensor> tensors;
  tensors.reserve(lenders.size());
  for (Lender& lender : lenders) tensors.push_back(lender.tensor({2}).take());
  std::atomic<size_t> successes = 0;
  std::atomic<size_t> shapes = 0;
  Meeting together(2);
  const auto release_all = [&] {
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (i % 100 == 0) together.arrive_and_wait();
      successes += TB_Release(tensors[i]) == 0;
      shapes += TB_NumDims(tensors[i]) != -1;
    }
  };
  std::thread other(release_all);
  release_all();
  other.join();
  CHECK(successes == tensors.size());
  CHECK(shapes == 0);
  for (const Lender& lender : lenders) REQUIRE(lender.returns == 1);
}

TEST_CASE_METHOD(NoLeaks, "A copy that races the release of its source is whole or refused") {
  const Ints whole = iota(100'000);
  const int64_t count = std::ssize(whole);
  for (int round = 0; round < 30; ++round) {
    Lender lender = {.memory = whole};
    const TB_Deallocator wipe = [](void* data, size_t length, void* arg) {
      Lender::deallocate(std::memset(data, 0xFF, length), length, arg);
    };
    const TB_Tensor from =
        make(TB_NewTensor, TB_INT32, &count, 1, lender.memory.data(), count * 4, wipe, &lender)
            .take();
    const Handle to = counting({count});
    TB_Status last = 0;
    std::thread copier([&] {
      while (last == 0) last = TB_CopyTensor(to, from, 0);
    });
    usleep(round * 20);
    ok(TB_Release(from));
    copier.join();
    CHECK_FAILS(last, kInvalid);
    CHECK((values(to) == whole));
    CHECK(lender.returns == 1);
  }
}

TEST_CASE_METHOD(NoLeaks, "Threads that fail at once never read each other's messages") {
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> threads;
    for (const char letter : {'a', 'b', 'c', 'd'}) {
      threads.emplace_back([&, letter] {
        const std::string own(200, letter);
        for (int i = 0; i < 5000; ++i) {
          const std::string read = message(TB_NewStatus(TB_CODE_ABORTED, own.c_str()));
          wrong += read != own && read != message(TB_CODE_ABORTED);
        }
      });
    }
  }
  CHECK(wrong == 0);
}

#ifndef _WIN32
TEST_CASE_METHOD(NoLeaks, "The child of a fork works, whatever other threads were doing",
                 "[fork][child-threads]") {
  const Handle queue = make(TB_NewReleaseQueue);
  Lender lender;
  Handle inherited = lender.tensor({3});
  const auto keep_busy = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) std::thread(use_everything, TB_Handle{queue}).join();
  };
  const auto keep_asking = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) describe(inherited);
  };
  const std::jthread busy[] = {std::jthread(keep_busy), std::jthread(keep_asking)};
  for (int round = 0; round < 100; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      use_everything(queue);
      std::thread(use_everything, TB_Handle{queue}).join();
      const bool intact = values(inherited) == iota(3);
      inherited.release();
      _exit(intact && lender.returns == 1 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    REQUIRE(status == 0);
  }
}
#endif

}  // namespace test
