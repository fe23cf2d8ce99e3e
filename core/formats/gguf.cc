#include "core/formats/gguf.h"

#include <bit>
#include <set>
#include <vector>

#include "core/base/json.h"
#include "core/formats/listed_file.h"

namespace tb {
namespace {

enum class ValueType : uint32_t {
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kUint32,
  kInt32,
  kFloat32,
  kBool,
  kString,
  kArray,
  kUint64,
  kInt64,
  kFloat64,
};

struct TensorInfo {
  std::string_view name;
  std::string_view reversed_dims;  // fastest first, 8 bytes each
  uint32_t ggml_type;
  uint64_t offset;
};

class GgufReader {
 public:
  explicit GgufReader(const Source& source)
      : source_(source), reader_(source.text()), file_(new ListedFile(source)) {}

  Ref<TensorFile> read() {
    read_version();
    const auto tensor_count = reader_.number<uint64_t>();
    const auto metadata_count = reader_.number<uint64_t>();
    source_.options.check_tensor_count(tensor_count);
    source_.options.check_metadata_count(metadata_count);
    for (uint64_t i = 0; i < metadata_count; ++i) read_metadata();

    // The data's start is known only at the end of the list, so the list is read twice.
    const ByteReader list = reader_;
    for (uint64_t i = 0; i < tensor_count; ++i) read_tensor_info();
    data_start_ = (reader_.position() + alignment_ - 1) / alignment_ * alignment_;
    reader_ = list;
    for (uint64_t i = 0; i < tensor_count; ++i) {
      const TensorInfo info = read_tensor_info();
      with_context([&] { return concat("tensor ", quote(info.name)); }, [&] { add_tensor(info); });
    }
    if (data_end_ > source_.text().size()) fail_cut_off(data_end_, source_.text().size());
    file_->seal();
    return std::move(file_);
  }

 private:
  void read_version() {
    reader_.take(4);
    const auto version = reader_.number<uint32_t>();
    if (version != 0 && version % 65536 == 0) {
      fail(TB_CODE_UNIMPLEMENTED, "this is a big-endian GGUF file; convert it to little-endian");
    }
    if (version != 2 && version != 3) {
      fail(TB_CODE_UNIMPLEMENTED, "GGUF version ", version, " is not 2 or 3");
    }
  }

  // Before `count` items of at least `item_size` bytes.
  void expect(uint64_t count, uint64_t item_size) const {
    reader_.expect(count, item_size);
    source_.options.check_header_bytes(reader_.position() + count * item_size);
  }

  std::string_view read_items(uint64_t count, uint64_t item_size) {
    expect(count, item_size);
    return reader_.take(count * item_size);
  }

  std::string_view read_string() { return read_items(reader_.number<uint64_t>(), 1); }

  void read_metadata() {
    const std::string_view key = read_string();
    const auto type = reader_.number<ValueType>();
    // Real files repeat keys, though ggml refuses them. The first counts.
    const bool is_new = keys_.insert(key).second;
    if (is_new && key == "general.alignment") read_alignment(type);
    std::string value;
    with_context([&] { return concat("metadata ", quote(key)); },
                 [&] {
                   value =
                       type == ValueType::kString ? std::string(read_string()) : read_as_json(type);
                 });
    if (is_new) file_->add_metadata(key, std::move(value), type != ValueType::kString);
  }

  void read_alignment(ValueType type) {
    alignment_ = type == ValueType::kUint32 ? ByteReader(reader_).number<uint32_t>() : 0;
    if (!std::has_single_bit(alignment_) && (alignment_ == 0 || alignment_ % 8 != 0)) {
      fail_damaged("general.alignment is not a uint32 that is a power of two or a multiple of 8");
    }
  }

  // Arrays may nest, as deep as the caller allows, so this keeps its own stack.
  std::string read_as_json(ValueType type) {
    struct Level {
      ValueType type;
      uint64_t items_left;
    };
    std::string text;
    JsonOutput output{text};
    JsonWriter json(output);
    for (std::vector<Level> levels{{type, 1}};;) {
      Level& level = levels.back();
      if (level.items_left-- == 0) {
        levels.pop_back();
        if (levels.empty()) return text;
        json.EndArray();
      } else if (level.type == ValueType::kArray) {
        source_.options.check_nesting(levels.size());
        const auto item_type = reader_.number<ValueType>();
        levels.push_back({item_type, reader_.number<uint64_t>()});
        expect(levels.back().items_left, 1);
        json.StartArray();
      } else {
        copy_scalar(level.type, json);
        expect(0, 0);
      }
    }
  }

  void copy_scalar(ValueType type, JsonWriter& json) {
    // clang-format off
    switch (type) {
      case ValueType::kUint8: json.Uint(reader_.number<uint8_t>()); break;
      case ValueType::kInt8: json.Int(reader_.number<int8_t>()); break;
      case ValueType::kUint16: json.Uint(reader_.number<uint16_t>()); break;
      case ValueType::kInt16: json.Int(reader_.number<int16_t>()); break;
      case ValueType::kUint32: json.Uint(reader_.number<uint32_t>()); break;
      case ValueType::kInt32: json.Int(reader_.number<int32_t>()); break;
      case ValueType::kUint64: json.Uint64(reader_.number<uint64_t>()); break;
      case ValueType::kInt64: json.Int64(reader_.number<int64_t>()); break;
      case ValueType::kFloat32: json.Double(reader_.number<float>()); break;
      case ValueType::kFloat64: json.Double(reader_.number<double>()); break;
      case ValueType::kBool: json.Bool(reader_.number<uint8_t>() != 0); break;
      case ValueType::kString: write_json_string(json, read_string()); break;
      default: fail_damaged("its value type ", static_cast<uint32_t>(type), " is unknown");
    }
    // clang-format on
  }

  TensorInfo read_tensor_info() {
    TensorInfo info{};
    info.name = read_string();
    info.reversed_dims = read_items(reader_.number<uint32_t>(), sizeof(int64_t));
    info.ggml_type = reader_.number<uint32_t>();
    info.offset = reader_.number<uint64_t>();
    return info;
  }

  void add_tensor(const TensorInfo& info) {
    std::vector<int64_t> dims(info.reversed_dims.size() / sizeof(int64_t));
    ByteReader stored_dims(info.reversed_dims);
    for (size_t axis = dims.size(); axis-- > 0;) dims[axis] = stored_dims.number<int64_t>();
    const ElementType* type =
        find_foreign_type(static_cast<int32_t>(info.ggml_type), TB_SYSTEM_GGML);
    if (!type) {
      const std::string problem = concat("ggml type ", info.ggml_type, " is unknown or retired");
      return file_->add_unreadable(info.name, Error(TB_CODE_UNIMPLEMENTED, problem));
    }
    if (info.offset % alignment_ != 0 || info.offset > kMaxBytes) {
      fail_damaged("its offset ", info.offset, " is too large, or not a multiple of ", alignment_);
    }
    const uint64_t offset = data_start_ + info.offset;
    const int64_t size = stored_size({type, dims});
    // An empty tensor needs no bytes, not even the padding before it.
    if (size > 0) data_end_ = std::max(data_end_, offset + size);
    file_->add(info.name,
               {type, dims, &source_.storage, size > 0 ? static_cast<int64_t>(offset) : 0});
  }

  const Source& source_;
  ByteReader reader_;
  Ref<ListedFile> file_;
  std::set<std::string_view> keys_;
  uint64_t alignment_ = 32;
  uint64_t data_start_ = 0;
  uint64_t data_end_ = 0;
};

}  // namespace

Ref<TensorFile> open_gguf(const Source& source) { return GgufReader(source).read(); }

}  // namespace tb
