package example;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import tensorbuf.Buffer;
import tensorbuf.DLPack;
import tensorbuf.DataType;
import tensorbuf.RawTensor;
import tensorbuf.TensorFile;
import tensorbuf.Tensorbuf;

/** Takes the tensor "w" from one file, and saves it in another, transposed and as float16. */
public final class Main {
  private Main() {}

  public static void main(String[] args) throws IOException {
    try (RawTensor weights = take(Path.of(args[0]), "w");
        RawTensor shared = DLPack.adopt(DLPack.export(weights));
        RawTensor transposed = shared.transpose();
        RawTensor half = transposed.cast(DataType.FLOAT16)) {
      System.out.println(weights + ", " + weights.allocationType());
      System.out.println("no copy: " + (shared.data().address() == weights.data().address()));
      TensorFile.save(Path.of(args[1]), Map.of("w", half));
      System.out.println("saved: " + half);
    }
    try (Buffer buffer = Buffer.newBufferFromString(new byte[] {1, 2, 3})) {
      System.out.println("buffer: " + Arrays.toString(buffer.copyData()));
    }
    System.out.println("live handles: " + Tensorbuf.liveHandleCount());
    System.out.println("live storages: " + Tensorbuf.memoryStats().liveStorages());
  }

  /** The tensor keeps the mapping after the file is closed. */
  private static RawTensor take(Path path, String name) throws IOException {
    try (TensorFile file = TensorFile.open(path, TensorFile.Option.NO_COPY)) {
      return file.get(name);
    }
  }
}
