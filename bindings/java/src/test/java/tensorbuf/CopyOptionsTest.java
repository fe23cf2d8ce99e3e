package tensorbuf;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.nio.ByteBuffer;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CopyOptionsTest extends LeakChecked {
  @Test
  void scalesAndBiasesApplyAlongAnAxis() {
    try (TUint8 pixels =
            Tensor.of(TUint8.class, Shape.of(2, 2), ByteBuffer.wrap(bytes(10, 20, 30, 255)));
        RawTensor planes = pixels.transpose();
        TFloat32 values = Tensor.of(TFloat32.class, Shape.of(2, 2))) {
      float[] scales = {0.5f, 2};
      CopyOptions options = new CopyOptions().scaleAndBias(0, scales, new float[] {1, -1});
      scales[0] = 9;
      values.copyFrom(planes, options.maxThreads(1));
      assertValues(values, 6, 16, 39, 509);
      pixels.copyFrom(values, new CopyOptions(CastOption.SATURATE).scaleAndBias(2, -20));
      assertBytes(pixels, 0, 12, 58, 255);
    }
  }

  @Test
  void wrongOptionsAreNamed() {
    try (TFloat32 tensor = range(2)) {
      Map.of(
              "axis", new CopyOptions().scaleAndBias(1, new float[2], new float[2]),
              "count", new CopyOptions().scaleAndBias(0, new float[3], new float[3]),
              "max_threads", new CopyOptions().maxThreads(-1))
          .forEach(
              (field, options) ->
                  assertFails(
                      IllegalArgumentException.class,
                      field,
                      () -> tensor.copyFrom(tensor, options)));
    }
    assertFails(
        IllegalArgumentException.class,
        "biases",
        () -> new CopyOptions().scaleAndBias(0, new float[2], new float[1]));
  }

  @Test
  void threadsAreCappedForTheProcess() {
    int usual = Tensorbuf.maxThreads();
    Tensorbuf.setMaxThreads(1);
    assertEquals(1, Tensorbuf.maxThreads());
    Tensorbuf.setMaxThreads(0);
    assertEquals(usual, Tensorbuf.maxThreads());
    assertThrows(IllegalArgumentException.class, () -> Tensorbuf.setMaxThreads(-1));
  }
}
