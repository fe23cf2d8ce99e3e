// The subgraphs and signature defs of a .tflite model, and their JSON. That gives each tensor by
// its index in the whole file.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/formats/common/open_options.h"
#include "core/formats/tflite/flatbuffer.h"

namespace tb {

struct TfliteSubgraph {
  FlatTable table;
  std::vector<FlatTable> tensors;
  size_t first_tensor;
};

std::vector<TfliteSubgraph> read_subgraphs(const FlatTable& model, const OpenOptions& options);

std::string subgraphs_json(const std::vector<TfliteSubgraph>& subgraphs);
std::string signature_defs_json(const FlatTable& model,
                                const std::vector<TfliteSubgraph>& subgraphs);

}  // namespace tb
