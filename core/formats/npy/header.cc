#include "core/formats/npy/header.h"

#include <array>
#include <charconv>
#include <optional>

#include "core/formats/common/byte_reader.h"
#include "core/formats/npy/descr.h"

namespace tb {
namespace {

// Reads the few Python literals that a header has. It evaluates nothing and never recurses.
class Literals {
 public:
  explicit Literals(std::string_view text) : text_(text), rest_(text) {}

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(quote(token));
  }

  void expect_end() {
    skip_space();
    if (!rest_.empty()) refuse("its end");
  }

  // Calls `read_item` for each item before `closer`. A comma may follow the last.
  template <class ReadItem>
  void items(std::string_view closer, ReadItem read_item) {
    while (!accept(closer)) {
      read_item();
      if (!accept(",")) return expect(closer);
    }
  }

  std::string_view string() {
    accept("u");  // Python 2
    const bool single = accept("'");
    const size_t end = single || accept("\"") ? rest_.find(single ? '\'' : '"') : rest_.npos;
    if (end == rest_.npos) refuse("a string");
    const std::string_view value = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return value;
  }

  bool boolean() {
    if (accept("True")) return true;
    if (!accept("False")) refuse("True or False");
    return false;
  }

  int64_t size() {
    skip_space();
    int64_t value = -1;
    const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value).ptr;
    if (value < 0) refuse("a size from 0 to 2^63");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2
    return value;
  }

 private:
  // Also comments, and the NULs that some writers pad with.
  void skip_space() {
    const auto skip_to = [&](size_t end) { rest_.remove_prefix(std::min(end, rest_.size())); };
    for (;;) {
      skip_to(rest_.find_first_not_of(std::string_view(" \t\f\r\n\0", 6)));
      if (!rest_.starts_with('#')) return;
      skip_to(rest_.find('\n'));
    }
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    fail_damaged("the npy header has ", quote(rest_.substr(0, 16)), " at its byte ",
                 text_.size() - rest_.size(), ", where ", wanted, " should be");
  }

  std::string_view text_;
  std::string_view rest_;
};

// Leaves the reader at the text, and returns the text's length.
size_t read_preamble(ByteReader& reader, const OpenOptions& options) {
  if (reader.take(kNpyMagic.size()) != kNpyMagic) fail_damaged("the npy signature is missing");
  const int major = reader.number<uint8_t>();
  const int minor = reader.number<uint8_t>();
  if (major < 1 || major > 3 || minor != 0) {
    fail(TB_CODE_UNIMPLEMENTED, "npy version ", major, ".", minor, " is not 1.0, 2.0 or 3.0");
  }
  const size_t length = major == 1 ? reader.number<uint16_t>() : reader.number<uint32_t>();
  options.check_header_bytes(length);
  return length;
}

}  // namespace

size_t NpyHeader::header_size(ByteReader reader, const OpenOptions& options) {
  const size_t length = read_preamble(reader, options);
  return reader.position() + length;
}

NpyHeader::NpyHeader(ByteReader reader, const OpenOptions& options) {
  Literals text(reader.take(read_preamble(reader, options)));
  size = static_cast<int64_t>(reader.position());

  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  bool has_shape = false;
  text.expect("{");
  text.items("}", [&] {
    const std::string_view key = text.string();
    text.expect(":");
    if (key == "descr") {
      if (text.accept("[") || text.accept("(")) {
        fail(TB_CODE_UNIMPLEMENTED, "this is a structured array; save each field as its own array");
      }
      descr = text.string();
    } else if (key == "fortran_order") {
      fortran_order = text.boolean();
    } else if (key == "shape") {
      has_shape = true;
      dims = {};
      text.expect("(");
      text.items(")", [&] {
        if (dims.size() == TB_MAX_RANK) {
          fail(TB_CODE_UNIMPLEMENTED, "the rank is over the limit of ", int{TB_MAX_RANK});
        }
        dims.push_back(text.size());
      });
    } else {
      fail_damaged("the npy header has the unknown key ", quote(key));
    }
  });
  text.expect_end();
  if (!descr || !fortran_order.has_value() || !has_shape) {
    fail_damaged("the npy header lacks one of descr, fortran_order and shape");
  }
  const NpyDescr described(*descr, options);
  type = described.type;
  big_endian = described.big_endian;
  data_size = stored_size({type, dims});
  for (size_t axis = 0; *fortran_order && axis < dims.size(); ++axis) {
    strides.push_back(axis == 0 ? 1 : strides[axis - 1] * dims[axis - 1]);
  }
  if (type->is_string()) {
    encoding = described.is_utf32 ? Encoding::kPaddedUtf32 : Encoding::kPaddedBytes;
    const std::array<int64_t, 2> characters{data_size / type->bytes(), described.width};
    data_size = stored_size({&element_type(described.is_utf32 ? TB_UINT32 : TB_UINT8), characters});
  }
}

std::string encode_npy_header(const Layout& layout, int64_t string_width) {
  const ElementType& type = *layout.type;
  const std::string descr =
      type.is_string() ? concat("|S", string_width) : concat(type.bits == 8 ? "|" : "<", type.npy);
  std::string shape;
  for (const int64_t dim : layout.dims) shape += concat(shape.empty() ? "" : ", ", dim);
  std::string text = concat("{'descr': '", descr, "', 'fortran_order': False, 'shape': (", shape,
                            layout.dims.size() == 1 ? "," : "", "), }");
  // NumPy leaves room for the first dim to grow in place, then aligns the elements.
  constexpr size_t kGrowthDigits = 21;
  constexpr size_t kVersion1Preamble = 10;
  if (!layout.dims.empty()) text.append(kGrowthDigits - concat(layout.dims[0]).size(), ' ');
  text.append(kMinAlignment - (kVersion1Preamble + text.size() + 1) % kMinAlignment, ' ');
  text += '\n';
  const char version_and_length[] = {1, 0, static_cast<char>(text.size() % 256),
                                     static_cast<char>(text.size() / 256)};
  return concat(kNpyMagic, std::string_view(version_and_length, 4), text);
}

}  // namespace tb
