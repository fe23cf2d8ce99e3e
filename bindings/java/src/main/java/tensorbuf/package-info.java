/**
 * Buffers and tensors that Java shares with native code, with no copy. Start at {@link
 * tensorbuf.Tensor} or {@link tensorbuf.TensorFile}.
 *
 * <p>Misuse throws an exception and never crashes the JVM. The exceptions are the few methods whose
 * comments say <em>trusts</em>: they take a raw address, which nothing can check.
 */
package tensorbuf;
