// One function for each parser. seeds.py makes inputs in the form that each reads.
#pragma once

#include "tests/fuzz/input.h"

namespace fuzz {

void safetensors(Input input);
void shard_index(Input input);
void npy(Input input);
void npz(Input input);
void gguf(Input input);
void tflite(Input input);
void pytorch(Input input);
void onnx(Input input);
void tensor_proto(Input input);
void sparsity(Input input);

}  // namespace fuzz
