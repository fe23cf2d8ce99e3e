#include "core/formats/tflite/format.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>

#include "core/formats/tflite/subgraphs.h"
#include "core/formats/tflite/tensor.h"

namespace tb {
namespace {

using Field = FlatTable::Field;

// Model
constexpr Field kVersion{0, "version"};
constexpr Field kDescription{3, "description"};
constexpr Field kBuffers{4, "buffers"};
// Buffer
constexpr Field kData{0, "a buffer's data"};
constexpr Field kOffset{1, "a buffer's offset"};
constexpr Field kSize{2, "a buffer's size"};

std::vector<std::string_view> read_buffers(const FlatTable& model, std::string_view file) {
  std::vector<std::string_view> buffers;
  for (const FlatTable& buffer : model.tables(kBuffers)) {
    std::string_view& data = buffers.emplace_back(buffer.place_of_vector(kData, 1));
    // A FlatBuffer is under 2 GiB, so larger models put their data after it. 1 is a placeholder.
    if (const auto offset = buffer.number<uint64_t>(kOffset); data.empty() && offset > 1) {
      ByteReader reader(file);
      reader.skip(offset);
      data = reader.skip(buffer.number<uint64_t>(kSize));
    }
  }
  return buffers;
}

class TfliteFile final : public TensorFile {
 public:
  explicit TfliteFile(const Source& source) : TensorFile(source), storage_(share(source.storage)) {
    FlatBuffer flatbuffer(source.text(), source.image);
    const FlatTable model = flatbuffer.root();
    if (const auto version = model.number<uint32_t>(kVersion); version != 3) {
      fail(TB_CODE_UNIMPLEMENTED, "the .tflite schema's version is ", version, ", not 3");
    }
    const std::vector<std::string_view> buffers = read_buffers(model, source.text());
    const std::vector<TfliteSubgraph> subgraphs = read_subgraphs(model, source.options);
    const bool marks_ranks = std::ranges::any_of(subgraphs, [](const TfliteSubgraph& subgraph) {
      return std::ranges::any_of(subgraph.tensors, tflite_tensor_has_rank);
    });

    // Text is copied, since a writable tensor's bytes may overlap it.
    size_t text_size = 0;
    const auto keep = [&](std::string_view text) -> const std::string& {
      source.options.check_header_bytes(text_size += text.size());
      return texts_.emplace_back(text);
    };
    for (const TfliteSubgraph& subgraph : subgraphs) {
      for (const FlatTable& tensor : subgraph.tensors) {
        add_name(keep(tflite_tensor_name(tensor)));
        entries_.push_back(
            read_entry(tensor, {buffers, subgraph.tensors, marks_ranks}, flatbuffer));
      }
    }
    // Blockwise parameters are other tensors' bytes.
    for (const auto& [description, attributes] : descriptions_) {
      for (const TfliteDescription::Numbers& list : {description.scales, description.zero_points}) {
        fetched(
            source.image,
            {list.data, static_cast<size_t>((list.count * element_type(list.dtype).bits + 7) / 8)});
      }
    }
    constexpr auto kPositions = MetadataValue::Subject::kPositions;
    add_metadata("description", {keep(model.text(kDescription))});
    add_metadata("subgraphs", {keep(subgraphs_json(subgraphs)), true, kPositions});
    add_metadata("signature_defs", {keep(signature_defs_json(model, subgraphs)), true, kPositions});
    seal(Names::kMayRepeat);
  }

  StoredTensor locate(size_t index) const override {
    const Entry& entry = entries_[index];
    if (entry.problem) throw Error(*entry.problem);
    const auto& [description, attributes] = *entry.described;
    StoredTensor tensor{&element_type(description.dtype), description.dims, storage_.get()};
    tensor.attributes = &attributes.of(description);
    if (!entry.data.data()) {
      tensor.encoding = Encoding::kAbsent;
      return tensor;
    }
    tensor.offset = reinterpret_cast<const std::byte*>(entry.data.data()) - storage_->data();
    if (tensor.type->is_string()) {
      tensor.encoding = Encoding::kTfliteStrings;
      tensor.size = std::ssize(entry.data);
    } else if (const Sparsity* sparsity = tensor.attributes->sparsity.get()) {
      const int64_t count = sparsity->value_count();
      tensor.size = stored_size({tensor.type, {&count, 1}});
      if (tensor.size != std::ssize(entry.data)) {
        fail_damaged("its buffer has ", entry.data.size(), " bytes, but its sparsity stores ",
                     count, " values of ", tensor.type->name);
      }
    }
    return tensor;
  }

 private:
  using Descriptions = std::map<TfliteDescription, LazyAttributes>;

  struct Entry {
    const Descriptions::value_type* described = nullptr;
    std::string_view data = {};
    std::optional<Error> problem = {};
  };

  Entry read_entry(const FlatTable& table, const TfliteScope& scope, FlatBuffer& flatbuffer) {
    try {
      TfliteTensor tensor = read_tflite_tensor(table, scope);
      const auto [described, is_new] = descriptions_.try_emplace(std::move(tensor.description));
      if (is_new) flatbuffer.charge(described->first.number_count() * sizeof(int32_t));
      return {&*described, tensor.data};
    } catch (const FlatBufferError&) {
      throw;
    } catch (const Error& problem) {
      return {.problem = problem};
    }
  }

  Ref<Storage> storage_;
  std::deque<std::string> texts_;
  // Equal tensors share one, as do the copies of a weight in a language model's subgraphs.
  Descriptions descriptions_;
  std::deque<Entry> entries_;
};

}  // namespace

Ref<TensorFile> open_tflite(const Source& source) {
  return Ref<TensorFile>(new TfliteFile(source));
}

}  // namespace tb
