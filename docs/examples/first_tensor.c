// Maps a file and describes its first tensor: first_tensor [FILE].
#include <stdio.h>
#include <tensorbuf/tensorbuf.h>

int main(int argc, char** argv) {
  TB_File file = 0;
  TB_Tensor tensor = 0;
  TB_Status status = TB_OpenFile(argc > 1 ? argv[1] : "model.safetensors", 0, &file);
  if (status == 0) status = TB_FileTensorAt(file, 0, &tensor);
  TB_Release(file);  // the tensor keeps the mapping

  char text[TB_MESSAGE_CAPACITY];
  if (status == 0) TB_Describe(tensor, text, sizeof text);
  puts(status == 0 ? text : TB_Message(status, text, sizeof text));
  TB_Release(tensor);
  return status != 0;
}
