// The demo's plugin. It is built apart from the host, and knows nothing of files.
#include "plugin.h"

#include <string.h>

TB_Status plugin_convert(TB_Tensor tensor, TB_Tensor* out) {
  const char* type = TB_TypeName(TB_TensorType(tensor));
  if (type && strstr(type, "float")) return TB_CloneTensor(tensor, TB_BFLOAT16, 0, out);
  // Indices, masks and complex numbers would lose their meaning as bfloat16.
  return TB_Retain(tensor, out);
}
