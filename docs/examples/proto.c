// Writes a tensor as TensorFlow's TensorProto, and reads it back.
#include "check.h"

int main(void) {
  int32_t value = 7;
  TB_Tensor tensor, copy;
  check(TB_NewTensor(TB_INT32, NULL, 0, &value, sizeof value, NULL, NULL, &tensor));

  TB_Buffer* proto = TB_NewBuffer();
  check(TB_ToTensorProto(tensor, proto));  // for tf.io.parse_tensor or tf.make_ndarray
  check(TB_FromTensorProto(proto->data, proto->length, 0, &copy));
  TB_DeleteBuffer(proto);

  expect(*(const int32_t*)TB_TensorData(copy) == value, "the value comes back");
  check(TB_Release(tensor));
  check(TB_Release(copy));
  return 0;
}
