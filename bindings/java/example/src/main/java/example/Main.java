package example;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import tensorbuf.Buffer;
import tensorbuf.DLPack;
import tensorbuf.DataType;
import tensorbuf.RawTensor;
import tensorbuf.Tensor;
import tensorbuf.TensorFile;
import tensorbuf.Tensorbuf;

/** Maps a safetensors file, and shares, converts and frees each of its tensors. */
public final class Main {
  private Main() {}

  public static void main(String[] args) throws IOException {
    try (TensorFile file = TensorFile.open(Path.of(args[0]))) {
      for (String name : file.names()) {
        try (RawTensor tensor = file.get(name)) {
          show(tensor);
        }
      }
    }
    try (Buffer buffer = Buffer.newBufferFromString(new byte[] {1, 2, 3})) {
      System.out.println("buffer: " + Arrays.toString(buffer.copyData()));
    }
    System.out.println("live handles: " + Tensorbuf.liveHandleCount());
  }

  private static void show(Tensor tensor) {
    System.out.println(tensor.name() + ": " + tensor + ", " + tensor.allocationType());
    try (RawTensor shared = DLPack.adopt(DLPack.export(tensor));
        RawTensor transposed = shared.transpose();
        RawTensor floats = transposed.cast(DataType.FLOAT32)) {
      System.out.println("  no copy: " + (shared.data().address() == tensor.data().address()));
      float[] first = new float[(int) Math.min(4, floats.size())];
      floats.read(MemorySegment.ofArray(first));
      System.out.println("  transposed: " + Arrays.toString(first));
    }
  }
}
