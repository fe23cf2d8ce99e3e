/** Buffers and tensors that Java shares with native code, with no copy. */
@SuppressWarnings("requires-automatic")
module tensorbuf {
  requires static com.google.protobuf;

  exports tensorbuf;
}
