#include "tensorbuf/convert.h"

#include "capi/internal/call.h"
#include "capi/internal/save_options.h"
#include "core/devices/readiness.h"
#include "core/formats/convert.h"

using namespace tb;
using namespace tb::capi;

namespace {

[[gnu::cold]] ConvertOptions convert_options(const TB_ConvertOptions& given) {
  ConvertOptions options;
  options.save = save_options(given.save, "options->save");
  if (given.progress) {
    options.progress = [&](int64_t done, int64_t total) {
      if (const TB_Status status = given.progress(done, total, given.arg)) {
        fail_status(status, "stopped");
      }
    };
  }
  if (given.warning) {
    options.warn = [&](const std::string& text) { given.warning(text.c_str(), given.arg); };
  }
  options.when_readable = [](const Storage& bytes, const std::function<void()>& read) {
    const HostWork reading(bytes);
    read();
  };
  return options;
}

}  // namespace

TB_EXPORT TB_Status TB_ConvertFile(TB_File file, const char* path,
                                   const TB_ConvertOptions* options) {
  return guard([&](const Call& call) {
    const Pinned<TensorFile> source(call, file, "file");
    const TB_ConvertOptions given = options ? read_struct(options, "options") : TB_ConvertOptions{};
    convert_file(*source, non_null(path, "path"), convert_options(given));
  });
}
