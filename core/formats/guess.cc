#include "core/formats/guess.h"

#include <algorithm>

#include "core/formats/common/byte_reader.h"
#include "core/formats/common/json_text.h"
#include "core/formats/safetensors/format.h"
#include "core/formats/table.h"

namespace tb {
namespace {

using namespace std::string_view_literals;

bool is_pickle(std::string_view bytes) {
  if (bytes.size() >= 2 && bytes[0] == '\x80') return bytes[1] >= 2 && bytes[1] <= 5;
  // Protocols 0 and 1 have no mark: they open with a container or a class, and end with a stop.
  return "(]}c"sv.find(bytes[0]) != std::string_view::npos && bytes.ends_with('.');
}

[[noreturn]] void fail_pickle() {
  fail(TB_CODE_UNIMPLEMENTED,
       "this is a Python pickle, but not one that torch.save wrote. Loading it could run any code, "
       "so tensorbuf never does");
}

}  // namespace

Guess guess_contents(std::string_view bytes) {
  if (bytes.empty()) fail_damaged("the file is empty (0 bytes)");
  // These can have a small length too: gzip with no time, and a pickle with a frame.
  if (bytes.starts_with("\x1F\x8B\x08")) {
    fail_damaged("this is compressed with gzip; unpack it first");
  }
  if (bytes.starts_with("\x80\x04\x95") || bytes.starts_with("\x80\x05\x95")) fail_pickle();
  if (bytes.starts_with("\0\0\0\0\0\0\0\0\0"sv)) {
    fail_damaged("the file starts with zeros, as an unfinished download or copy may");
  }
  if (has_small_length(bytes)) return Guess::kDamagedSafetensors;

  const std::string_view text = skip_to_text(bytes);
  if (text.starts_with("version https://git-lfs")) {
    fail_damaged("this is a Git LFS pointer, not the data; fetch it with `git lfs pull`");
  }
  if (text.starts_with('<')) {
    fail_damaged(
        "this is an HTML or XML page, not the data; the download may have failed or "
        "needed a login");
  }
  if (is_pickle(bytes)) fail_pickle();
  if (text.starts_with('{') && !text.starts_with("{\0"sv)) return Guess::kShardIndex;
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    fail_damaged("this is UTF-16 text; a shard index must be UTF-8");
  }
  // A length is no text, unlike a line that somebody left before an index's JSON.
  const auto is_text = [](char byte) {
    return (byte >= ' ' && byte <= '~') || kJsonSpace.find(byte) != kJsonSpace.npos;
  };
  if (has_json_after_length(bytes) && !std::ranges::all_of(bytes.substr(0, 8), is_text)) {
    return Guess::kDamagedSafetensors;
  }
  if (bytes.size() < 8) fail_damaged("the file has only ", bytes.size(), " bytes; is it cut off?");
  fail_damaged("this is not ", readable_formats(), ": it starts with ", quote(bytes.substr(0, 24)));
}

}  // namespace tb
