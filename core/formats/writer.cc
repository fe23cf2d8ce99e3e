#include "core/formats/writer.h"

#include <strings.h>

#include <algorithm>

#include "core/formats/padded_strings.h"
#include "core/kernels/densify.h"
#include "core/tensor/string_tensor.h"
#include "tensorbuf/writer.h"

namespace tb {
namespace {

int32_t format_of_suffix(const std::optional<std::string>& path) {
  if (!path) fail_argument("format is 0, but there is no path to take it from");
  const char* suffix = path->c_str() + std::min(path->rfind('.'), path->size());
  if (strcasecmp(suffix, ".safetensors") == 0) return TB_FORMAT_SAFETENSORS;
  if (strcasecmp(suffix, ".npy") == 0) return TB_FORMAT_NPY;
  if (strcasecmp(suffix, ".npz") == 0) return TB_FORMAT_NPZ;
  fail_argument("cannot tell the format of ", quote(*path),
                ": its suffix is not .safetensors, .npy or .npz");
}

void check_text(std::string_view text, const char* name) {
  if (text.size() > INT32_MAX) fail_argument(name, " is too long: ", text.size(), " bytes");
  if (!is_utf8(text)) fail_argument(name, " ", quote(text), " is not UTF-8");
}

// A power of two, so that a piece splits no byte or block; small enough to stay in the cache.
constexpr int64_t kPieceBytes = int64_t{1} << 19;

// The dense tensor to take the values from. Throws if they cannot be saved as declared.
Ref<Tensor> checked_source(DeclaredTensor& declared, const Tensor& tensor) {
  if (!std::ranges::equal(declared.dims, tensor.dims())) {
    fail_argument("it was declared with dims ", Ints(declared.dims), ", not ", tensor.dims());
  }
  tensor.storage().check_on_host();
  if (declared.type->is_string() != tensor.type().is_string()) {
    fail_argument("cannot convert ", tensor.type().name, " to ", declared.type->name);
  }
  if (declared.type->is_string()) {
    declared.string_width = padded_width(tensor);
    return share(tensor);
  }
  const bool holds_fractions = !declared.type->is_integer() && declared.type->id != TB_BOOL;
  if (tensor.quantization() && !holds_fractions) tensor.check_exportable("the file");
  Ref<Tensor> dense = densified(tensor);
  check_convertible(*declared.type, *dense);
  return dense;
}

void append_strings(Encoder& encoder, const Tensor& tensor, size_t width) {
  const StringReader strings(tensor);
  std::string piece;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const std::string_view string = strings.at(i).substr(0, width);
    piece.append(string).append(width - string.size(), '\0');
    if (std::ssize(piece) < kPieceBytes && i + 1 < tensor.count()) continue;
    encoder.append(std::as_bytes(std::span(piece)));
    piece.clear();
  }
}

}  // namespace

Writer::Writer(const std::optional<std::string>& path, int32_t format, bool compress)
    : label_(path ? quote(*path) : "a file in memory"), writes_file_(path.has_value()) {
  if (format == 0) format = format_of_suffix(path);
  if (format < TB_FORMAT_SAFETENSORS || format > TB_FORMAT_NPZ) {
    fail_argument("format ", format, " is not a TB_FORMAT_*");
  }
  if (compress && format != TB_FORMAT_NPZ) fail_argument("only npz can be compressed");
  output_ = std::make_unique<Output>(path);
  encoder_ = format == TB_FORMAT_SAFETENSORS ? make_safetensors_encoder(*output_)
             : format == TB_FORMAT_NPY       ? make_npy_encoder(*output_)
                                             : make_npz_encoder(*output_, compress);
}

// A second thread is refused rather than made to wait: a lock held across a write would block
// forks.
template <class Work>
void Writer::exclusively(Stage latest_allowed, Work work) {
  if (in_use_.test_and_set(std::memory_order_acquire)) {
    fail(TB_CODE_FAILED_PRECONDITION, "another thread is using the ", describe());
  }
  const auto leave = [](std::atomic_flag* flag) { flag->clear(std::memory_order_release); };
  const std::unique_ptr<std::atomic_flag, decltype(leave)> use(&in_use_);
  if (stage_ > latest_allowed) {
    fail(TB_CODE_FAILED_PRECONDITION, "the ", describe(),
         stage_ == Stage::kWriting     ? " has begun writing, so its header is fixed"
         : stage_ == Stage::kCommitted ? " is already committed"
                                       : " has failed, and can only be released");
  }
  work();
}

// A failure here leaves the output in an unknown state, so it ends the writer.
template <class Work>
void Writer::change_output(Work work) {
  try {
    if (std::exchange(stage_, Stage::kWriting) == Stage::kDeclaring) encoder_->begin(contents_);
    work();
  } catch (...) {
    stage_ = Stage::kFailed;
    encoder_.reset();
    output_.reset();
    throw;
  }
}

void Writer::add_metadata(std::string_view key, std::string_view value) {
  exclusively(Stage::kDeclaring, [&] {
    if (!encoder_->holds_metadata()) {
      fail(TB_CODE_UNIMPLEMENTED, label_, ": npy and npz cannot hold metadata; safetensors can");
    }
    check_text(key, "key");
    check_text(value, "value");
    if (!contents_.metadata.emplace(key, value).second) {
      fail(TB_CODE_ALREADY_EXISTS, label_, " already has the metadata key ", quote(key));
    }
  });
}

void Writer::declare(std::string_view name, const Layout& layout) {
  exclusively(Stage::kDeclaring, [&] {
    with_context([&] { return concat(label_, ": tensor ", quote(name)); },
                 [&] {
                   check_text(name, "name");
                   if (contents_.tensors.contains(name)) {
                     fail(TB_CODE_ALREADY_EXISTS, "that name is taken",
                          name.empty() ? " by another unnamed tensor; give each a name" : "");
                   }
                   encoder_->check_tensor(contents_, name, layout);
                   contents_.tensors.emplace(
                       name, DeclaredTensor{layout.type,
                                            {layout.dims.begin(), layout.dims.end()},
                                            measure(layout).byte_size});
                 });
  });
}

void Writer::write(std::string_view name, const Tensor& tensor, CopyOptions options) {
  exclusively(Stage::kWriting, [&] {
    const auto found = contents_.tensors.find(name);
    const Ref<Tensor> source =
        with_context([&] { return concat(label_, ": tensor ", quote(name)); },
                     [&] {
                       if (found == contents_.tensors.end()) {
                         fail(TB_CODE_NOT_FOUND, "it was not declared");
                       }
                       if (found->second.is_written)
                         fail(TB_CODE_ALREADY_EXISTS, "it is already written");
                       return checked_source(found->second, tensor);
                     });
    change_output([&] {
      encoder_->begin_tensor(found->first, found->second);
      append_values(found->second, *source, options);
      encoder_->end_tensor();
    });
    found->second.is_written = true;
  });
}

void Writer::append_values(const DeclaredTensor& declared, const Tensor& tensor,
                           CopyOptions options) {
  const ElementType& type = *declared.type;
  if (type.is_string()) return append_strings(*encoder_, tensor, declared.string_width);
  if (tensor.is_contiguous() && tensor.type().id == type.id) {
    for (int64_t done = 0; done < declared.byte_size; done += kPieceBytes) {
      const auto size = static_cast<size_t>(std::min(kPieceBytes, declared.byte_size - done));
      encoder_->append({tensor.data() + done, size});
    }
    return;
  }
  Ref<Tensor> piece;
  for (int64_t first = 0; first < tensor.count(); first += piece->count()) {
    const int64_t count = std::min(kPieceBytes * 8 / type.bits, tensor.count() - first);
    if (!piece || piece->count() != count) {
      piece = Tensor::allocate(Thread::current(), {&type, {&count, 1}});
    }
    copy_range(*piece, tensor, first, options);
    encoder_->append(piece->storage().host_bytes());
  }
}

TB_Buffer Writer::commit() {
  TB_Buffer bytes{};
  exclusively(Stage::kWriting, [&] {
    for (const auto& [name, declared] : contents_.tensors) {
      if (declared.is_written) continue;
      fail(TB_CODE_FAILED_PRECONDITION, label_, ": tensor ", quote(name),
           " was declared but not written");
    }
    with_context([&] { return label_; }, [&] { encoder_->check_complete(contents_); });
    change_output([&] {
      encoder_->finish();
      bytes = output_->commit();
    });
    stage_ = Stage::kCommitted;
    encoder_.reset();
    output_.reset();
  });
  return bytes;
}

}  // namespace tb
