#include "core/formats/convert.h"

#include <algorithm>

#include "core/os/interrupt.h"

namespace tb {
namespace {

using Names = std::vector<std::string>;

class Converter {
 public:
  Converter(const TensorFile& file, const std::string& path, const ConvertOptions& options)
      : file_(file),
        options_(options),
        writer_(new Writer(path, options.save)),
        names_(file.keys()) {
    const std::optional<os::FileVersion> old = os::version_at(path);
    const std::optional<os::FileVersion>& own = file.version();
    is_in_place_ = old && own && old->is_same_file(*own);
  }

  void run() {
    declare_tensors();
    add_metadata();
    const std::span<const std::string> others = file_.other_members();
    leave_out("parts that are not arrays", {others.begin(), others.end()});

    int64_t done = 0;
    report(done);
    for (const size_t index : saved_) done += write_tensor(index, done);
    writer_->commit();
    if (!options_.warn) return;
    for (const std::string& warning : warnings_) options_.warn(warning);
  }

 private:
  void warn(std::string_view loss, const Names& names) {
    if (names.empty()) return;
    warnings_.push_back(concat(writer_->label(), " cannot hold ", loss, " ", quote_some(names, 1)));
  }

  void refuse_in_place(std::string_view what, const Names& names) const {
    if (is_in_place_ && !names.empty()) {
      fail(TB_CODE_FAILED_PRECONDITION, "converting ", writer_->label(),
           " in place would lose its ", what, ", ", quote_some(names), "; save it to another path");
    }
  }

  void leave_out(std::string_view what, const Names& names) {
    refuse_in_place(what, names);
    warn(concat(what, "; left out"), names);
  }

  [[gnu::cold]] void declare_tensors() {
    Names dataless, with_signatures, variables, sparse, strings, renamed;
    __int128_t total = 0, in_file = file_.byte_size();
    for (size_t index = 0; index < names_.size(); ++index) {
      os::check_interrupt();
      const StoredTensor stored = file_.stored(index);
      const std::string name(names_[index]);
      if (stored.encoding == Encoding::kAbsent) {
        dataless.push_back(name);
        continue;
      }
      const Attributes attributes = stored.attributes ? *stored.attributes : Attributes{};
      if (!attributes.signature.is_fixed()) with_signatures.push_back(name);
      if (attributes.is_variable) variables.push_back(name);
      if (attributes.sparsity) sparse.push_back(name);
      if (stored.holds_strings()) strings.push_back(name);
      if (stored.encoding == Encoding::kPaddedUtf32) refuse_in_place("type of strings", {name});
      if (writer_->holds_names() ? name != file_.names()[index] : name != "arr_0") {
        renamed.push_back(name);
      }
      writer_->declare(name, {&declared_type(index, stored), stored.dims});
      saved_.push_back(index);
      total += size_of(stored);
      if (stored.is_deflated()) in_file += stored.member->size;
    }
    check_growth(total, in_file);
    total_bytes_ = static_cast<int64_t>(total);

    leave_out("dataless tensors", dataless);
    warn("signatures; left out that of", with_signatures);
    warn("variable states; left out that of", variables);
    warn("sparsity; stored every element of", sparse);
    warn("strings as text; stored the bytes of", strings);
    warn(writer_->holds_names() ? "a name twice; used" : "names; left out the name", renamed);
  }

  const ElementType& declared_type(size_t index, const StoredTensor& stored) {
    const ElementType* floats = options_.save.types.floats;
    const bool is_quantized = stored.attributes && stored.attributes->quantization;
    const bool has_fractions = is_quantized || stored.type->is_block() ||
                               stored.type->family == ElementType::Family::kFloat;
    changes_types_ |= floats && has_fractions && floats != stored.type;
    return with_context(
        [&] { return file_.context(index); },
        [&]() -> auto& { return options_.save.types.type_to_declare(*stored.type, is_quantized); });
  }

  static int64_t size_of(const StoredTensor& stored) {
    return stored_size({stored.type, stored.dims}) + stored.string_capacity();
  }

  // Sparse tensors, and tensors that share their bytes, let a small file claim any size.
  void check_growth(__int128_t total, __int128_t in_file) const {
    constexpr int64_t kMaxGrowth = 100;
    constexpr int64_t kFreeBytes = int64_t{64} << 20;
    if (total <= std::min<__int128_t>(kFreeBytes + kMaxGrowth * in_file, kMaxBytes)) return;
    fail(TB_CODE_RESOURCE_EXHAUSTED, file_.label(), " has ", file_.byte_size(),
         " bytes, but its tensors take ",
         static_cast<int64_t>(std::min<__int128_t>(total, INT64_MAX)),
         " once they are dense and apart, over the limit of ", kMaxGrowth,
         " times that and 64 MiB; save those that you need one by one");
  }

  void add_metadata() {
    if (options_.save.metadata) return;
    using enum MetadataValue::Subject;
    Names lost, positional;
    for (size_t index = 0; index < file_.metadata_keys().size(); ++index) {
      const std::string key = as_utf8(file_.metadata_keys()[index]);
      const MetadataValue value = file_.metadata_value(index);
      const MetadataValue::Subject subject = value.subject;
      if (subject == kPacking || (subject == kTypes && changes_types_)) continue;
      if (!writer_->holds_metadata()) {
        lost.push_back(key);
      } else if (subject == kPositions) {
        positional.push_back(key);
      } else {
        writer_->add_metadata(key, as_utf8(value.text, value.is_json ? R"(\\x)" : R"(\x)"));
      }
    }
    leave_out("metadata", lost);
    leave_out("metadata that gives tensors by their index", positional);
  }

  // Returns its size.
  int64_t write_tensor(size_t index, int64_t done_before) {
    // A large one goes through the mapping instead, so that it is never in memory whole.
    constexpr int64_t kMaxReadBytes = int64_t{8} << 20;
    StoredTensor stored = file_.stored(index);
    const int64_t size = size_of(stored);
    const bool stays_mapped = size > kMaxReadBytes && !stored.needs_decoding();
    const os::RememberedFile* on_disk = stays_mapped ? std::exchange(stored.on_disk, {}) : nullptr;
    stored.verifies = true;

    const auto check_unchanged = [&] {
      if (on_disk) with_context([&] { return file_.label(); }, [&] { on_disk->check_unchanged(); });
    };
    options_.when_readable(*stored.file, [&] {
      check_unchanged();
      const Ref<Tensor> tensor = file_.tensor(index, stored);
      writer_->write(names_[index], *tensor, {}, [&](int64_t elements) {
        check_unchanged();
        report(done_before + static_cast<int64_t>(__int128_t{size} * elements / tensor->count()));
      });
    });
    return size;
  }

  void report(int64_t done) const {
    if (options_.progress) options_.progress(done, total_bytes_);
  }

  const TensorFile& file_;
  const ConvertOptions& options_;
  Ref<Writer> writer_;
  const NameIndex& names_;
  bool is_in_place_;
  bool changes_types_ = false;
  std::vector<size_t> saved_;
  int64_t total_bytes_ = 0;
  Names warnings_;
};

}  // namespace

[[gnu::cold]] void convert_file(const TensorFile& file, const std::string& path,
                                const ConvertOptions& options) {
  Converter(file, path, options).run();
}

}  // namespace tb
