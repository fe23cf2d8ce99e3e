// String tensors of one axis, their reversed views and their copies.
#include <algorithm>
#include <string>

#include "tests/capi/foreign.h"
#include "tests/model/ledger.h"
#include "tests/model/operations.h"

namespace model {
namespace {

using Texts = std::vector<std::string>;

int64_t total_size(const Texts& texts) {
  int64_t size = 0;
  for (const std::string& text : texts) size += std::ssize(text);
  return size;
}

// What a string tensor shares with its views.
struct Store {
  explicit Store(Texts first) : texts(std::move(first)), room(total_size(texts)) {
    ledger().allocated_bytes += byte_size();
  }
  ~Store() { ledger().allocated_bytes -= byte_size(); }

  int64_t byte_size() const { return 8 * (std::ssize(texts) + 1) + room; }

  Texts texts;
  int64_t room;
};

struct Strings : Object {
  explicit Strings(Texts first)
      : Object(TB_KIND_TENSOR), store(std::make_shared<Store>(std::move(first))) {}

  int64_t count() const { return std::ssize(store->texts); }
  const std::string& at(int64_t i) const { return store->texts[is_reversed ? count() - 1 - i : i]; }

  void verify(TB_Handle handle) const override {
    check_equal(TB_TensorElementCount(handle), count());
    check_equal(TB_TensorByteSize(handle), store->byte_size());
    check(!TB_TensorData(handle));
    for (int64_t i = 0; i < count(); ++i) {
      const char* data = nullptr;
      size_t length = 0;
      expect(TB_TensorStringAt(handle, i, &data, &length));
      check(std::string_view(data, length) == at(i));
    }
  }

  std::shared_ptr<Store> store;
  bool is_reversed = false;
  bool is_read_only = false;
};

// Any bytes, in the form that the C functions take.
struct Draft {
  Draft(Choices& choices, int64_t count) : texts(count) {
    for (std::string& text : texts) {
      text.resize(choices.below(6));
      for (char& byte : text) byte = static_cast<char>(choices.noise() % 4 * 85);
      pointers.push_back(text.data());
      lengths.push_back(text.size());
    }
  }

  Texts texts;
  std::vector<const char*> pointers;
  std::vector<size_t> lengths;
};

void new_strings(World& world) {
  const int64_t count = world.choices.below(5);
  const Draft draft(world.choices, count);
  world.add(make(TB_NewStringTensor, &count, 1, draft.pointers.data(), draft.lengths.data()),
            std::make_shared<Strings>(draft.texts));
}

void write_strings(World& world, const Held<Strings>& strings) {
  const Draft draft(world.choices, strings->count());
  int32_t code = total_size(draft.texts) > strings->store->room ? kOutOfRange : kOk;
  if (strings->is_read_only || (strings->is_reversed && strings->count() > 1)) code = kPrecondition;
  if (expect(TB_TensorWriteStrings(strings.handle, draft.pointers.data(), draft.lengths.data()),
             code)) {
    strings->store->texts = draft.texts;
  }
}

void reverse_strings(World& world, const Held<Strings>& strings) {
  const auto view = std::make_shared<Strings>(*strings);
  view->is_reversed = !view->is_reversed;
  const int64_t count = strings->count();
  world.add(make(TB_Slice, strings.handle, 0, std::max<int64_t>(count - 1, 0), count, -1), view);
}

Made through_arrow(TB_Tensor strings) {
  ArrowSchema schema;
  ArrowArray array;
  expect(TB_ToArrow(strings, TB_ARROW_ALLOW_COPY, &schema, &array));
  const Made made = make(TB_FromArrow, &schema, &array, TB_ARROW_ALLOW_COPY);
  schema.release(&schema);
  return made;
}

Made through_tflite(TB_Tensor strings, int64_t count) {
  TB_Buffer* buffer = TB_NewBuffer();
  expect(TB_ToTFLiteStrings(strings, buffer));
  const Made made = make(TB_FromTFLiteStrings, &count, 1, buffer->data, buffer->length);
  TB_DeleteBuffer(buffer);
  return made;
}

void copy_strings(World& world, const Held<Strings>& strings) {
  Texts texts(strings->count());
  for (int64_t i = 0; i < strings->count(); ++i) texts[i] = strings->at(i);
  const auto copy = std::make_shared<Strings>(texts);
  switch (world.choices.below(3)) {
    case 0:
      return world.add(make(TB_CloneTensor, strings.handle, 0, 0), copy);
    case 1:
      return world.add(through_tflite(strings.handle, strings->count()), copy);
    default:
      copy->is_read_only = true;
      return world.add(through_arrow(strings.handle), copy);
  }
}

void read_missing_string(World& world, const Held<Strings>& strings) {
  const char* data = "";
  size_t length = 1;
  const int64_t index = world.choices.among<int64_t>({-1, strings->count()});
  expect(TB_TensorStringAt(strings.handle, index, &data, &length), kOutOfRange);
  check(!data && length == 0);
}

constexpr Operation kOperations[] = {
    use<new_strings>("make strings", 1),
    use<write_strings>("write strings", 2),
    use<reverse_strings>("reverse strings", 1),
    use<copy_strings>("copy strings", 1),
    misuse<read_missing_string>("read a string that is not there", 1),
};

}  // namespace

const Operations kStrings = kOperations;

}  // namespace model
