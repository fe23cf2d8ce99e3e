package tensorbuf;

import java.io.IOException;
import java.nio.ByteBuffer;

/** Fetches a file's bytes from anywhere. {@code fileChannel::read} is one. */
@FunctionalInterface
public interface RangeReader {
  /**
   * Puts at least one of the bytes from {@code offset} on into {@code to}, and is called again for
   * the rest. The buffer is good only on this thread, and only until the call returns. Several
   * threads may call at once.
   */
  void read(ByteBuffer to, long offset) throws IOException;
}
