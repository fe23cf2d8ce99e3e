#include "core/formats/gguf/metadata.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "core/base/json.h"
#include "core/formats/common/open_options.h"
#include "core/formats/gguf/value_type.h"

namespace tb::gguf {
namespace {

struct Node {
  enum class Kind : uint8_t { kBool, kNumber, kString, kList, kOther };

  Kind kind;
  std::string text = {};
  std::vector<Node> items = {};
};

using enum Node::Kind;

class TreeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeBuilder> {
 public:
  bool Default() { return add({kOther}); }
  bool Bool(bool value) { return add({kBool, value ? "true" : "false"}); }
  bool RawNumber(const char* text, size_t size, bool /*copy*/) {
    return add({kNumber, {text, size}});
  }
  bool String(const char* text, size_t size, bool /*copy*/) { return add({kString, {text, size}}); }
  bool StartArray() {
    OpenOptions().check_nesting(open_.size());
    open_.push_back({kList});
    return true;
  }
  bool EndArray(size_t /*count*/) {
    Node list = std::move(open_.back());
    open_.pop_back();
    return add(std::move(list));
  }

  // An object's start is its first.
  const Node& root() const { return open_[0].items[0]; }

 private:
  bool add(Node node) {
    open_.back().items.push_back(std::move(node));
    return true;
  }

  std::vector<Node> open_ = std::vector<Node>(1, Node{kList});
};

template <class Number>
bool put_parsed(std::string& bytes, const std::string& text) {
  std::conditional_t<std::integral<Number>, Number, double> number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  put(bytes, static_cast<Number>(number));
  return error == std::errc() && *end == '\0' &&
         std::isfinite(static_cast<Number>(number)) == std::isfinite(number);
}

bool put_scalar(std::string& bytes, const Node& node, int32_t dtype) {
  if (node.kind != (dtype == TB_STRING ? kString : dtype == TB_BOOL ? kBool : kNumber))
    return false;
  // clang-format off
  switch (dtype) {
    case TB_STRING: put_string(bytes, node.text); return true;
    case TB_BOOL: put(bytes, node.text == "true"); return true;
    case TB_UINT8: return put_parsed<uint8_t>(bytes, node.text);
    case TB_INT8: return put_parsed<int8_t>(bytes, node.text);
    case TB_UINT16: return put_parsed<uint16_t>(bytes, node.text);
    case TB_INT16: return put_parsed<int16_t>(bytes, node.text);
    case TB_UINT32: return put_parsed<uint32_t>(bytes, node.text);
    case TB_INT32: return put_parsed<int32_t>(bytes, node.text);
    case TB_UINT64: return put_parsed<uint64_t>(bytes, node.text);
    case TB_INT64: return put_parsed<int64_t>(bytes, node.text);
    case TB_FLOAT32: return put_parsed<float>(bytes, node.text);
    default: return put_parsed<double>(bytes, node.text);
  }
  // clang-format on
}

// Whether a number that was given no type may take this one: nothing but rounding may happen to it.
bool suits(const Node& node, int32_t dtype) {
  if (node.kind != kNumber || (dtype != TB_FLOAT32 && dtype != TB_FLOAT64)) return true;
  double number = 0;
  std::from_chars(node.text.data(), node.text.data() + node.text.size(), number);
  const double stored = dtype == TB_FLOAT32 ? static_cast<float>(number) : number;
  const bool is_whole = node.text.find_first_not_of("-0123456789") == node.text.npos;
  return is_whole ? stored == number && std::abs(number) < 0x1p53 : stored != 0 || number == 0;
}

// The type that the nodes share, then their count if they are a list's, and then each. Nothing if
// they do not fit.
std::optional<std::string> encode_nodes(std::span<const Node> nodes, int32_t given,
                                        bool are_items) {
  const auto start = [&](ValueType type) {
    std::string bytes;
    put(bytes, type);
    if (are_items) put(bytes, uint64_t{nodes.size()});
    return bytes;
  };
  if (!nodes.empty() && nodes[0].kind == kList) {
    std::string bytes = start(ValueType::kArray);
    for (const Node& node : nodes) {
      const std::optional<std::string> list =
          node.kind == kList ? encode_nodes(node.items, given, true) : std::nullopt;
      if (!list) return std::nullopt;
      bytes += *list;
    }
    return bytes;
  }
  const int32_t candidates[] = {given != 0  ? given
                                : are_items ? TB_INT32
                                            : TB_UINT32,
                                TB_INT32,
                                TB_INT64,
                                TB_UINT64,
                                TB_FLOAT32,
                                TB_FLOAT64,
                                TB_BOOL,
                                TB_STRING};
  for (const int32_t dtype : std::span(candidates, given != 0 ? 1 : std::size(candidates))) {
    std::string bytes =
        start(static_cast<ValueType>(std::ranges::find(kDtypes, dtype) - kDtypes.begin()));
    const auto fits = [&](const Node& node) {
      return (given != 0 || suits(node, dtype)) && put_scalar(bytes, node, dtype);
    };
    if (std::ranges::all_of(nodes, fits)) return bytes;
  }
  return std::nullopt;
}

std::optional<std::string> encode_json(const MetadataValue& value) {
  if (std::ranges::find(kDtypes, value.dtype) == kDtypes.end()) {
    fail(TB_CODE_UNIMPLEMENTED, "GGUF's metadata has no type for ", element_type(value.dtype).name);
  }
  TreeBuilder tree;
  if (const auto fault = parse_json<rapidjson::kParseNanAndInfFlag>(value.text, tree)) {
    fail_argument("its value is not JSON, at byte ", fault->offset, ": ", fault->cause);
  }
  std::optional<std::string> bytes = encode_nodes({&tree.root(), 1}, value.dtype, false);
  if (bytes || value.dtype == 0) return bytes;
  fail(TB_CODE_OUT_OF_RANGE, element_type(value.dtype).name, " cannot hold ", quote(value.text));
}

}  // namespace

[[gnu::cold]] std::string encode(const MetadataValue& value) {
  if (!value.as_gguf.empty()) return std::string(value.as_gguf);
  if (std::optional<std::string> typed = value.is_json ? encode_json(value) : std::nullopt)
    return *std::move(typed);
  std::string bytes;
  put(bytes, ValueType::kString);
  put_string(bytes, value.text);
  return bytes;
}

}  // namespace tb::gguf
