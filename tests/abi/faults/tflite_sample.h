// A small .tflite model, built by the schema's field numbers.
#pragma once

#include <string>

namespace test {

// It has a signature def, and a tensor of each kind: quantized, sparse, of strings and dataless.
std::string tflite_sample();

}  // namespace test
