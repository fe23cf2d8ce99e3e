// Files that are written to memory, opened from there, and outlived by their tensors.
#include <string>

#include "tests/model/operations.h"

namespace model {
namespace {

// It is committed.
struct Writer : Object {
  Writer() : Object(TB_KIND_WRITER) {}
};

struct File : Object {
  File() : Object(TB_KIND_FILE) {}
  void verify(TB_Handle handle) const override {
    check_equal(TB_FileTensorCount(handle), std::ssize(tensors));
  }

  std::vector<Tensor> tensors;
};

struct Saved {
  Held<Tensor> source;
  const Type* type;
  const char* name;
  Values values = {};
};

// False if a tensor's bytes could not be had.
bool write_all(TB_Writer writer, std::vector<Saved>& contents) {
  for (const Saved& saved : contents) {
    expect(TB_WriterDeclareTensor(writer, saved.name, saved.type->id, saved.source->dims.data(),
                                  saved.source->rank()));
  }
  for (auto& [source, type, name, values] : contents) {
    const TB_Status status = TB_WriterWriteTensor(writer, name, source.handle, TB_COPY_SATURATE);
    if (!expect(status, source->root().await({}))) return false;
    values = convert(source->values(), *source->type, *type, TB_COPY_SATURATE);
  }
  return true;
}

// The model takes the file's layout from the library, and then checks the values there.
void open(World& world, TB_Buffer buffer, const std::vector<Saved>& contents) {
  auto* data = static_cast<uint8_t*>(const_cast<void*>(buffer.data));
  const auto size = static_cast<int64_t>(buffer.length);
  const auto root = wrapped_root(std::make_shared<Memory>(data, Bytes(data, data + size)), 0, size);
  const Temporary storage(make(TB_StorageFromBuffer, &buffer, TB_MEMORY_READ_ONLY));
  const Made made = make(TB_OpenFileFromStorage, *storage, nullptr);
  const auto file = std::make_shared<File>();
  world.add(made, file);
  for (const auto& [source, type, name, values] : contents) {
    const Temporary found(make(TB_FindTensor, made.handle, name));
    const int64_t start = static_cast<const uint8_t*>(TB_TensorData(*found)) - data;
    const Range range{root, start, source->count() * type->size, true};
    check(start >= 0 && start + range.size <= size);
    Tensor& tensor = file->tensors.emplace_back(range, *type, source->dims);
    tensor.name = name;
    check(tensor.values() == values);
  }
}

void save_and_open(World& world) {
  const int32_t format = world.choices.among({TB_FORMAT_SAFETENSORS, TB_FORMAT_NPY, TB_FORMAT_NPZ});
  std::vector<Saved> contents;
  for (const char* name : {"arr_0", "arr_1"}) {
    const Held<Tensor> source =
        world.pick<Tensor>([](const Tensor& each) { return !each.root().is_busy(false); });
    if (!source) return world.skip();
    contents.push_back({source, &any_type(world.choices), name});
    if (format == TB_FORMAT_NPY) break;
  }
  const Made writer = make(TB_NewWriter, nullptr, format, 0);
  if (!write_all(writer.handle, contents)) {
    expect(TB_Release(writer.handle));
    return;
  }
  TB_Buffer buffer{};
  expect(TB_WriterCommit(writer.handle, &buffer));
  world.add(writer, std::make_shared<Writer>());
  open(world, buffer, contents);
}

void file_tensor(World& world, const Held<File>& file) {
  const Tensor& tensor = file->tensors[world.choices.below(std::ssize(file->tensors))];
  const int64_t index = TB_FileTensorIndex(file.handle, tensor.name.c_str());
  world.add(make(TB_FileTensorAt, file.handle, index), std::make_shared<Tensor>(tensor));
}

void find_missing_tensor(World& world, const Held<File>& file) {
  if (world.choices.one_in(2)) {
    expect(make(TB_FindTensor, file.handle, "missing"), TB_CODE_NOT_FOUND);
  } else {
    expect(make(TB_FileTensorAt, file.handle, std::ssize(file->tensors)), kOutOfRange);
  }
}

void write_after_commit(World& world, const Held<Writer>& writer) {
  TB_Buffer buffer{};
  expect(world.choices.one_in(2)
             ? TB_WriterDeclareTensor(writer.handle, "late", TB_UINT8, nullptr, 0)
             : TB_WriterCommit(writer.handle, &buffer),
         kPrecondition);
  check(!buffer.data);
}

constexpr Operation kOperations[] = {
    use<save_and_open>("save to memory and open", 1),
    use<file_tensor>("take a tensor from a file", 4),
    misuse<find_missing_tensor>("ask a file for what it lacks", 1),
    misuse<write_after_commit>("use a writer after its commit", 1),
};

}  // namespace

const Operations kFiles = kOperations;

}  // namespace model
