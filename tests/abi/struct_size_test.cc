// Every function that takes or fills a struct with a `struct_size`, as older and newer callers see
// it.
#include <sys/mman.h>
#include <unistd.h>

#include <iostream>
#include <numeric>

#include "tests/abi/checks.h"

namespace test {
namespace {

constexpr size_t kWord = sizeof(size_t);
constexpr size_t kLargestSize = 4096;
constexpr char kUnset = '\xAB';

// A struct's bytes, with their number as its size, up against a page that cannot be touched.
class GuardedStruct {
 public:
  GuardedStruct(const std::string& bytes, int protection)
      : size_(bytes.size()),
        room_(2 * sysconf(_SC_PAGESIZE)),
        pages_(static_cast<char*>(
            mmap(nullptr, 2 * room_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
        start_(pages_ + (room_ - size_) / kWord * kWord) {
    REQUIRE(mprotect(pages_, room_, PROT_READ | PROT_WRITE) == 0);
    (bytes_of(size_) + bytes.substr(kWord)).copy(start_, size_);
    REQUIRE(mprotect(pages_, room_, protection) == 0);
  }
  GuardedStruct(const GuardedStruct&) = delete;
  ~GuardedStruct() { munmap(pages_, 2 * room_); }

  uint64_t address() const { return reinterpret_cast<uintptr_t>(start_); }
  std::string bytes() const { return {start_, size_}; }

 private:
  size_t size_;
  size_t room_;
  char* pages_;
  char* start_;
};

// Each shorter size, the true one, and some longer ones.
std::vector<size_t> sizes_around(size_t true_size) {
  std::vector<size_t> sizes(true_size + kWord + 1);
  std::iota(sizes.begin(), sizes.end(), kWord);
  sizes.insert(sizes.end(), {kLargestSize, kLargestSize + kWord});
  return sizes;
}

// No struct has any other size, and it could split a pointer.
bool is_possible(size_t size) { return size % kWord == 0 && size <= kLargestSize; }

std::string resized(std::string bytes, size_t size) {
  bytes.resize(size);
  return bytes;
}

// Where a function is given a struct: as an argument, or in a field of its TB_TensorSpec.
struct Input {
  // Makes the call with these bytes for the struct, and tells all that came of it.
  std::string outcome_of(const std::string& bytes) const {
    const int paid = ledger.paid, unpaid = ledger.owed - paid;
    const std::string outcome = run(bytes);
    // A short struct leaves out callbacks.
    ledger.owed = ledger.paid + unpaid;
    return outcome + ", callbacks: " + std::to_string(ledger.paid - paid);
  }

  std::string run(const std::string& bytes) const {
    const GuardedStruct guarded(bytes, PROT_READ);
    Call call(function);
    TB_TensorSpec spec = kTensorSpec;
    spec.dtype = TB_INT8;
    if (nest) nest(spec, guarded.address());
    call.replace(index, nest ? reinterpret_cast<uintptr_t>(&spec) : guarded.address());
    call.run();
    if (call.refused()) {
      CHECK(call.left_wrong().empty());
      return "refused: " + message(static_cast<TB_Status>(call.answer()));
    }
    std::string outcome = "done: " + call.state();
    // A writer's description has its path, which is new each time.
    if (function.parameters.back().name == "out" && function.name != "TB_NewWriterWithOptions") {
      outcome += description_of(*reinterpret_cast<TB_Handle*>(call.arguments.back().value));
    }
    call.settle();
    return outcome;
  }

  const Function& function;
  size_t index;
  std::string good;
  void (*nest)(TB_TensorSpec& spec, uint64_t address) = nullptr;
};

template <auto kField>
void nest_in(TB_TensorSpec& spec, uint64_t address) {
  spec.*kField = reinterpret_cast<std::remove_reference_t<decltype(spec.*kField)>>(address);
}

auto is_refusal_for(const std::string& cause) {
  return Catch::Predicate<std::string>(
      [=](const std::string& outcome) {
        return outcome.starts_with("refused") && outcome.find(cause) != std::string::npos;
      },
      "is a refusal for " + cause);
}

// Gives the number of sizes tried.
size_t check_input(const Input& input) {
  const size_t true_size = input.good.size();
  REQUIRE_THAT(input.outcome_of(input.good), Catch::StartsWith("done"));
  const std::vector<size_t> sizes = sizes_around(true_size);
  for (const size_t size : sizes) {
    CAPTURE(size);
    std::string given = resized(input.good, size);
    if (!is_possible(size)) {
      CHECK_THAT(input.outcome_of(given), is_refusal_for("struct_size"));
      continue;
    }
    CHECK(input.outcome_of(given) == input.outcome_of(resized(given, true_size)));
    if (size <= true_size) continue;
    for (const size_t offset : {true_size, size - 1}) {
      given = resized(input.good, size);
      given[offset] = 1;
      CHECK_THAT(input.outcome_of(given), is_refusal_for("offset " + std::to_string(offset)));
    }
  }
  return sizes.size();
}

size_t check_output(const Function& function, size_t index) {
  Call call(function);
  const auto filled = [&](size_t size) {
    const GuardedStruct guarded(std::string(size, kUnset), PROT_READ | PROT_WRITE);
    call.replace(index, guarded.address());
    call.run();
    CHECK(call.refused() == !is_possible(size));
    CHECK(guarded.bytes().starts_with(bytes_of(size)));
    return guarded.bytes().substr(kWord);
  };
  const std::string fields = filled(call.arguments[index].struct_size);
  const std::vector<size_t> sizes = sizes_around(call.arguments[index].struct_size);
  for (const size_t size : sizes) {
    CAPTURE(size);
    const size_t rest = size - kWord;
    CHECK(filled(size) == (is_possible(size) ? resized(fields, rest) : std::string(rest, kUnset)));
  }
  return sizes.size();
}

// Gives the number of sizes tried, which is 0 unless the parameter is such a struct.
size_t check_parameter(const Function& function, size_t index) {
  const Call sample(function);
  const Argument& argument = sample.arguments[index];
  const std::string& type = function.parameters[index].type;
  if (argument.struct_size == 0) return 0;
  if (!type.starts_with("const")) return check_output(function, index);
  size_t tried = check_input(
      {function, index, {reinterpret_cast<const char*>(argument.value), argument.struct_size}});
  if (type == "const TB_TensorSpec*") {
    tried += check_input(
        {function, index, bytes_of(kPerChannel), nest_in<&TB_TensorSpec::quantization>});
    tried += check_input({function, index, bytes_of(kSparsity), nest_in<&TB_TensorSpec::sparsity>});
  }
  return tried;
}

}  // namespace

TEST_CASE("Every struct with a size may be shorter or longer, and nothing past it is touched") {
  size_t tried = 0;
  for_each_parameter(
      [&](const Function& function, size_t index) { tried += check_parameter(function, index); });
  CHECK(tried > 0);
  std::cout << "struct sizes tried: " << tried << "\n";
}

}  // namespace test
