// ONNX's messages that describe one tensor.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/formats/common/tensor_file.h"
#include "core/formats/onnx/message.h"

namespace tb::onnx {

// A tensor that is ready to be listed. Making one throws for a fault of that tensor alone.
struct Described {
  // The place of its bytes in a sibling file.
  struct External {
    std::string_view location;
    int64_t offset = 0;
  };

  // From a TensorProto.
  static Described of_tensor(const Message& proto, const Source& source);
  // From a Constant node's attribute that holds numbers or strings, if it is one.
  static std::optional<Described> of_attribute(const Message& attribute, const Source& source);
  // From a ValueInfoProto, with no data.
  static Described of_value(const Message& info, const Source& source);

  // Valid while this is.
  StoredTensor stored() const;

  StoredTensor tensor;
  std::vector<int64_t> dims = {};
  Attributes attributes = {};
  std::optional<External> external = {};
};

}  // namespace tb::onnx
