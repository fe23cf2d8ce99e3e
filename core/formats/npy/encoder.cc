#include "core/formats/npy/format.h"
#include "core/formats/npy/header.h"

namespace tb {
namespace {

class NpyEncoder final : public Encoder {
 public:
  explicit NpyEncoder(Output& output) : output_(output) {}

  bool holds_names() const override { return false; }
  bool holds(const ElementType& type) const override { return is_npy_type(type); }

  void check_tensor(const Contents& contents, std::string_view /*name*/,
                    const Layout& layout) const override {
    if (!contents.tensors.empty()) fail_argument("an npy file holds one tensor; use npz for more");
    check_npy_type(*layout.type);
  }

  void check_complete(const Contents& contents) const override {
    if (contents.tensors.empty()) fail_argument("an npy file holds one tensor, but there is none");
  }

  void begin_tensor(const std::string& /*name*/, const DeclaredTensor& tensor) override {
    const std::string header = encode_npy_header(tensor.layout(), tensor.string_width);
    append(std::as_bytes(std::span(header)));
  }

  void append(std::span<const std::byte> bytes) override {
    output_.write_at(position_, bytes);
    position_ += std::ssize(bytes);
  }

  void abandon_tensor() override { output_.truncate(position_ = 0); }

 private:
  Output& output_;
  int64_t position_ = 0;
};

}  // namespace

void check_npy_type(const ElementType& type) {
  if (is_npy_type(type)) return;
  fail(TB_CODE_UNIMPLEMENTED, "npy and npz have no type for ", type.name,
       "; save it as another type", type.safetensors.empty() ? "" : ", or as safetensors");
}

std::unique_ptr<Encoder> make_npy_encoder(Output& output, bool /*compress*/) {
  return std::make_unique<NpyEncoder>(output);
}

}  // namespace tb
