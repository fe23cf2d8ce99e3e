package tensorbuf;

/** A tensor of any type, seen as bytes. {@link #as} gives access to its elements. */
public final class RawTensor extends Tensor {
  RawTensor(long handle) {
    super(new Ownership(handle), TensorSpec.of(handle));
  }

  @Override
  public RawTensor asRawTensor() {
    return this;
  }
}
