#include "core/formats/type_choice.h"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "core/os/pattern.h"

namespace tb {
namespace {

using Family = ElementType::Family;
using Names = std::set<std::string_view>;

bool holds_floats(const ElementType& type) {
  return type.family == Family::kFloat || type.is_block();
}

// float32 holds the values of every float that a format may lack, and of every block.
const ElementType& kept_type(const ElementType& own, const Encoder& encoder) {
  return encoder.holds(own) ? own : element_type(TB_FLOAT32);
}

std::string_view last_part(std::string_view name) { return name.substr(name.rfind('.') + 1); }

// GPTQ, AWQ, MLX and compressed-tensors pack 4-bit weights into 32-bit integers.
bool is_quantized_weight(std::string_view name, const ElementType& type) {
  if (type.is_integer() && last_part(name).find("weight") != name.npos) return type.bits <= 32;
  return type.is_plain() && type.family != Family::kBool && type.bits <= 8;
}

// As in weight_scale_inv, scale_input or scales, and bitsandbytes' and MLX's other names.
bool is_named_as_scale(std::string_view name) {
  const std::string_view last = last_part(name);
  return last == "SCB" || last == "biases" || last == "zeros" ||
         std::ranges::any_of(std::array{"scale", "absmax", "quant_map"},
                             [&](const char* word) { return last.find(word) != last.npos; });
}

// As "w_scale_inv" and "w.absmax" do that of "w".
bool extends_a_name(std::string_view name, const Names& names) {
  constexpr int kMostWords = 4;
  for (int words = 0; words < kMostWords && name.find_first_of("._") != name.npos; ++words) {
    name = name.substr(0, name.find_last_of("._"));
    if (names.contains(name)) return true;
  }
  return false;
}

// As "fc.input_scale" does with "fc.weight", and "attention.k_scale" with "attention.k.weight".
bool shares_a_module(std::string_view name, const Names& weights) {
  const std::string_view module = name.substr(0, name.size() - last_part(name).size());
  if (module.empty()) return weights.contains("weight") || weights.contains("qweight");
  const auto first = weights.lower_bound(module);
  return first != weights.end() && first->starts_with(module);
}

}  // namespace

const ElementType& TypeChoice::type_for(const std::string& name, const ElementType& own,
                                        const Encoder& encoder) const {
  if (!floats || !holds_floats(own)) return own;
  const auto matches = [&](const std::string& pattern) { return os::matches(name, pattern); };
  return std::ranges::any_of(kept_patterns, matches) ? kept_type(own, encoder) : *floats;
}

void TypeChoice::settle(Contents& contents, const Encoder& encoder) const {
  for (const std::string& pattern : kept_patterns) {
    const auto matches = [&](const auto& tensor) { return os::matches(tensor.first, pattern); };
    if (std::ranges::none_of(contents.tensors, matches)) {
      fail_argument("keep_dtype has the pattern ", quote(pattern),
                    ", which matches the whole of no tensor's name");
    }
  }
  if (!floats) return;

  Names were_quantized, are_quantized;
  for (const auto& [name, tensor] : contents.tensors) {
    if (is_named_as_scale(name)) continue;
    if (is_quantized_weight(name, *tensor.declared_type)) were_quantized.insert(name);
    if (is_quantized_weight(name, *tensor.type)) are_quantized.insert(name);
  }
  for (auto& [name, tensor] : contents.tensors) {
    if (!holds_floats(*tensor.declared_type) || !is_named_as_scale(name)) continue;
    if (shares_a_module(name, were_quantized) || extends_a_name(name, were_quantized) ||
        extends_a_name(name, are_quantized)) {
      tensor.type = &kept_type(*tensor.declared_type, encoder);
    }
  }
}

}  // namespace tb
