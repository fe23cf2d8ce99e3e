#include "core/formats/table.h"

#include <algorithm>

#include "core/formats/gguf/format.h"
#include "core/formats/npy/format.h"
#include "core/formats/npz/format.h"
#include "core/formats/onnx/format.h"
#include "core/formats/pytorch/format.h"
#include "core/formats/safetensors/format.h"
#include "core/formats/tflite/format.h"
#include "tensorbuf/format.h"

namespace tb {
namespace {

// Signatures are tried in this order. Those that lie after the first bytes come first, because the
// length or offset before them can spell another's.
constexpr Format kFormats[] = {
    {TB_FORMAT_SAFETENSORS, "safetensors", ".safetensors ", is_safetensors, open_safetensors,
     make_safetensors_encoder},
    {TB_FORMAT_TFLITE, "tflite", ".tflite ", is_tflite, open_tflite},
    {TB_FORMAT_NPY, "npy", ".npy ", is_npy, open_npy, make_npy_encoder},
    {TB_FORMAT_PYTORCH, "pytorch", ".pt .pth .bin .ckpt ", is_pytorch, open_pytorch},
    {TB_FORMAT_NPZ, "npz", ".npz ", is_npz, open_npz, make_npz_encoder, /*can_compress=*/true},
    {TB_FORMAT_GGUF, "gguf", ".gguf ", is_gguf, open_gguf, make_gguf_encoder},
    {TB_FORMAT_ONNX, "onnx", ".onnx ", is_onnx, open_onnx},
};

template <class Test>
const Format* first_format(Test test) {
  const Format* found = std::ranges::find_if(kFormats, test);
  return found == std::end(kFormats) ? nullptr : found;
}

// What `word` gives for each format, unless that is empty, as "a, b or c".
std::string list_formats(std::string_view (*word)(const Format&)) {
  std::string list;
  for (int32_t id = 1; const Format* format = find_format(id); ++id) {
    if (!word(*format).empty()) list += concat(list.empty() ? "" : ", ", word(*format));
  }
  return list.replace(list.rfind(','), 1, " or");
}

}  // namespace

const Format* find_format(int32_t id) {
  return first_format([&](const Format& format) { return format.id == id; });
}

const Format* format_of_suffix(std::string_view path) {
  const std::string_view suffix = path.substr(std::min(path.rfind('.'), path.size()));
  const auto is_same_letter = [](char lower, char any) {
    return lower == (any >= 'A' && any <= 'Z' ? any - 'A' + 'a' : any);
  };
  return first_format([&](const Format& format) {
    const auto found = std::ranges::search(format.suffixes, suffix, is_same_letter);
    return !found.empty() && found.end() != format.suffixes.end() && *found.end() == ' ';
  });
}

const Format* format_of_signature(const Source& source) {
  return first_format([&](const Format& format) { return format.has_signature(source); });
}

std::string readable_formats() {
  return list_formats([](const Format& format) { return std::string_view(format.name); });
}

std::string writable_suffixes() {
  return list_formats([](const Format& format) {
    return format.suffixes.substr(0, format.make_encoder ? format.suffixes.find(' ') : 0);
  });
}

}  // namespace tb
