#include "core/formats/model_folder.h"

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "core/base/error.h"
#include "core/os/file.h"
#include "core/os/folder.h"

namespace tb {
namespace {

using Names = std::vector<std::string>;

bool contains(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

Names ending_in(Names names, std::initializer_list<std::string_view> suffixes) {
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::none_of(suffixes, [&](auto suffix) { return name.ends_with(suffix); });
  });
  return names;
}

// As in "model-00001-of-00003.safetensors".
bool is_one_of_several_shards(const std::string& name) {
  return name.find("-of-0") != std::string::npos && name.find("-of-00001.") == std::string::npos;
}

[[noreturn]] void fail_ambiguous(const std::string& folder, const Names& names) {
  fail_argument(quote(folder), " holds ", names.size(), " candidates, such as ", quote(names[0]),
                " and ", quote(names[1]), "; give the path of one");
}

// The cache keeps each revision in snapshots/, and the main branch's name for one in refs/main.
std::string main_snapshot(const std::string& repository) {
  const std::string snapshots = repository + "snapshots/";
  const Names revisions = os::list_folder(snapshots);
  if (os::is_folder(repository + "refs") &&
      contains(os::list_folder(repository + "refs"), "main")) {
    const os::InputFile ref(repository + "refs/main");
    std::string revision(std::min<int64_t>(ref.size(), 256), '\0');
    ref.read(std::as_writable_bytes(std::span(revision)));
    revision.erase(revision.find_last_not_of(" \r\n") + 1);
    if (!contains(revisions, revision)) {
      fail(TB_CODE_NOT_FOUND, quote(ref.path()), " names the missing snapshot ", quote(revision));
    }
    return snapshots + revision + "/";
  }
  if (revisions.size() > 1) fail_ambiguous(snapshots, revisions);
  return revisions.empty() ? snapshots : snapshots + revisions[0] + "/";
}

}  // namespace

std::string find_model_file(std::string folder) {
  if (!folder.ends_with('/')) folder += '/';
  if (os::is_folder(folder + "snapshots") &&
      ending_in(os::list_folder(folder), {".safetensors", ".gguf"}).empty()) {
    folder = main_snapshot(folder);
  }
  const Names names = os::list_folder(folder);
  for (const char* usual : {"model.safetensors", "model.safetensors.index.json"}) {
    if (contains(names, usual)) return folder + usual;
  }

  Names candidates = ending_in(names, {".safetensors.index.json"});
  if (candidates.empty()) candidates = ending_in(names, {".safetensors"});
  if (candidates.empty()) candidates = ending_in(names, {".gguf"});
  if (candidates.empty()) {
    const Names pickles =
        ending_in(names, {"model.bin", ".bin.index.json", ".pt", ".pth", ".ckpt"});
    fail(TB_CODE_NOT_FOUND, "the directory ", quote(folder), " holds no safetensors or GGUF file",
         pickles.empty() ? ""
                         : concat("; ", quote(pickles[0]), " is for a pickle, which is never run"));
  }
  if (is_one_of_several_shards(candidates[0])) {
    if (candidates[0].ends_with(".gguf")) {
      fail(TB_CODE_UNIMPLEMENTED, quote(folder),
           " holds a split GGUF model; open each part, such as ", quote(candidates[0]),
           ", by its own path");
    }
    fail(TB_CODE_NOT_FOUND, quote(folder), " holds shards, such as ", quote(candidates[0]),
         ", but no index of them, such as model.safetensors.index.json");
  }
  if (candidates.size() > 1) fail_ambiguous(folder, candidates);
  return folder + candidates[0];
}

}  // namespace tb
