#include "core/formats/npy/descr.h"

#include <charconv>
#include <string>

#include "core/formats/common/byte_reader.h"

namespace tb {
namespace {

// NumPy's other names for a kind and a size, with C's types as they are on 64-bit Linux.
constexpr std::string_view kAliases[][2] = {{"b1", " ? bool_ "},
                                            {"i1", " b byte "},
                                            {"u1", " B ubyte "},
                                            {"i2", " h short "},
                                            {"u2", " H ushort "},
                                            {"i4", " i intc "},
                                            {"u4", " I uintc "},
                                            {"i8", " l q n p int int_ intp long longlong "},
                                            {"u8", " L Q N P uint uintp ulong ulonglong "},
                                            {"f2", " e half "},
                                            {"f4", " f single "},
                                            {"f8", " d float double "},
                                            {"f16", " g longdouble float128 "},
                                            {"c8", " F csingle "},
                                            {"c16", " D complex cdouble "},
                                            {"c32", " G clongdouble complex256 "},
                                            {"S1", " c "},
                                            {"S0", " S a bytes bytes_ "},
                                            {"U0", " U str str_ unicode "},
                                            {"O", " object object_ "}};

std::string_view usual_code(std::string_view code) {
  const std::string word = concat(" ", code, " ");
  for (const auto& [usual, others] : kAliases) {
    if (code.find(' ') == code.npos && others.find(word) != others.npos) return usual;
  }
  return code;
}

// NumPy writes ml_dtypes' types as void.
const ElementType& untyped_type(std::string_view descr, std::string_view size,
                                const OpenOptions& options) {
  const ElementType* named = options.untyped_type;
  if (!named) {
    fail(TB_CODE_UNIMPLEMENTED, "descr ", quote(descr),
         " does not say the type, as when NumPy saves bfloat16 or an 8-bit float; name the type "
         "when opening (untyped_dtype)");
  }
  if (!named->is_plain() || named->is_packed() || size != std::to_string(named->bytes())) {
    fail(TB_CODE_UNIMPLEMENTED, "descr ", quote(descr), " does not have the size of ", named->name,
         ", the untyped_dtype");
  }
  return *named;
}

const ElementType& number_type(std::string_view descr, std::string_view code,
                               const OpenOptions& options) {
  if (const ElementType* type = find_named_type(&ElementType::npy, code)) return *type;
  // Such as "int32", or "bfloat16" once ml_dtypes is imported.
  const ElementType* named = find_named_type(&ElementType::name, code);
  if (named && named->is_plain() && !named->is_packed()) return *named;
  if (code == "f1") return element_type(TB_FLOAT8_E5M2);  // the one that is not void
  if (code.starts_with('V')) return untyped_type(descr, code.substr(1), options);
  if (code.starts_with('O')) {
    fail(TB_CODE_UNIMPLEMENTED,
         "this is an object array, whose data is a pickle, which is never run");
  }
  const bool is_time = code.find_first_of("Mm") == 0 || code.starts_with("datetime64") ||
                       code.starts_with("timedelta64");
  const char* kind = is_time                          ? "an array of dates or durations"
                     : code == "f16" || code == "c32" ? "an array of long doubles"
                                                      : "an array of an unknown type";
  fail(TB_CODE_UNIMPLEMENTED, "tensorbuf cannot hold ", kind, " (descr ", quote(descr), ")");
}

int64_t string_width(std::string_view code) {
  int32_t width = -1;
  const char* end = code.data() + code.size();
  if (std::from_chars(code.data() + 1, end, width).ptr != end || width < 0) {
    fail_damaged("descr ", quote(code), " has no valid width");
  }
  // With no bytes for a string, a tiny file could claim any number of them.
  if (width == 0) fail(TB_CODE_UNIMPLEMENTED, "descr ", quote(code), " is for strings of no width");
  return width;
}

}  // namespace

NpyDescr::NpyDescr(std::string_view text, const OpenOptions& options) {
  const std::string_view code = usual_code(text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0));
  if (code.find_first_of("SUa") == 0) {
    type = &element_type(TB_STRING);
    is_utf32 = code[0] == 'U';
    width = string_width(code);
  } else {
    type = &number_type(text, code, options);
  }
  big_endian = text.starts_with('>') && (type->is_string() ? is_utf32 : type->bits > 8);
}

}  // namespace tb
