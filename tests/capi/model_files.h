// PyTorch and ONNX files, put together from the formats' own descriptions.
#pragma once

#include <cstdint>
#include <string>

#include "tests/capi/numpy_files.h"

namespace test {

namespace pytorch {

inline std::string text(const std::string& value) {
  return "X" + bytes_of(static_cast<uint32_t>(value.size())) + value;
}
inline std::string number(int32_t value) { return "J" + bytes_of(value); }

// `count` elements from `offset` on, `step` apart, of a storage of four.
inline std::string view(const std::string& type, const std::string& key, int32_t offset,
                        int32_t count, int32_t step) {
  return "(" + text("storage") + "ctorch\n" + type + "Storage\n" + text(key) + text("cpu") +
         number(4) + "tQ" + number(offset) + "(" + number(count) + "t(" + number(step) + "t";
}

inline std::string tensor(const std::string& of_view) {
  return "ctorch._utils\n_rebuild_tensor_v2\n(" + of_view + "\x89}tR";
}

// {"model": {"w": t, "evens": t[::2]}, "q": a quantized tensor, "epoch": 3, "lr": 0.5, "args": an
// object}
inline std::string pickle() {
  const std::string per_channel = "(ctorch\nper_channel_affine\n" +
                                  tensor(view("Float", "0", 0, 4, 1)) +
                                  tensor(view("Char", "1", 0, 4, 1)) + number(0) + "t";
  return "\x80\x02}(" + text("model") + "}(" + text("w") + tensor(view("Float", "0", 0, 4, 1)) +
         text("evens") + tensor(view("Float", "0", 0, 2, 2)) + "u" + text("q") +
         "ctorch._utils\n_rebuild_qtensor\n(" + view("QInt8", "1", 0, 4, 1) + per_channel +
         "\x89}tR" + text("epoch") + number(3) + text("lr") + "G" + bytes_of(uint64_t{0xE03F}) +
         text("args") + "cargparse\nNamespace\n)\x81u.";
}

inline const std::string kFloats = bytes_of<float[4]>({1, 2, 3, 4});
inline const std::string kBytes = "\1\2\3\4";

inline std::string archive(const std::string& of_pickle = pickle(), uint16_t method = 0) {
  return zip({{"m/data.pkl", of_pickle, method},
              {"m/data/0", kFloats, method},
              {"m/data/1", kBytes, method}});
}

inline std::string legacy(const std::string& of_pickle = pickle()) {
  return "\x80\x02\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19." + number(1001) + ".}." +
         of_pickle + "](" + text("0") + text("1") + "e." + bytes_of(int64_t{4}) + kFloats +
         bytes_of(int64_t{4}) + kBytes;
}

}  // namespace pytorch

namespace onnx {

// For numbers and lengths under 128 and 16384.
inline std::string field(int number, int value) {
  return {static_cast<char>(number << 3), static_cast<char>(value)};
}
inline std::string field(int number, const std::string& bytes) {
  return std::string{static_cast<char>(number << 3 | 2),
                     static_cast<char>(bytes.size() % 128 | 128),
                     static_cast<char>(bytes.size() / 128)} +
         bytes;
}

// Initializers "raw", "typed", "text" and, if there is a `location`, "external"; a constant; and an
// input.
inline std::string sample(const std::string& location = "") {
  const auto initializer = [](const std::string& name, int type, const std::string& data) {
    return field(5, field(1, 4) + field(2, type) + field(8, name) + data);
  };
  const std::string constant = field(2, "constant") + field(4, "Constant") +
                               field(5, field(1, "value_ints") + field(8, "\5\6"));
  const std::string type = field(1, field(1, 1) + field(2, field(1, field(2, "batch"))));
  std::string graph =
      field(1, constant) + initializer("raw", 1, field(9, pytorch::kFloats)) +
      initializer("typed", 7, field(7, "\1\2\3\4")) +
      initializer("text", 8, field(6, "a") + field(6, "") + field(6, "bc") + field(6, "d")) +
      field(11, field(1, "x") + field(2, type));
  if (!location.empty())
    graph += initializer("external", 1,
                         field(13, field(1, "location") + field(2, location)) + field(14, 1));
  return field(1, 9) + field(2, "test") + field(7, graph) + field(8, field(2, 17));
}

}  // namespace onnx

}  // namespace test
