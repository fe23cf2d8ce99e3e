// Finding a model's weights in its folder.
#pragma once

#include <string>

namespace tb {

// The path of the one file or shard index that holds them. `folder` may also be a repository's
// folder in Hugging Face's cache. Throws rather than guess among several.
std::string find_model_file(std::string folder);

}  // namespace tb
