package tensorbuf;

import java.util.Objects;
import tensorbuf.internal.Ownership;
import tensorbuf.internal.Raw;
import tensorbuf.internal.Status;

/**
 * The right to end a {@link Fence}, once. If the signal is closed or collected first, the fence
 * fails, so that nobody waits for ever.
 */
public final class Signal extends Resource {

  Signal(long handle) {
    super(new Ownership(handle));
  }

  /**
   * Tells that the work is done.
   *
   * @throws IllegalStateException if the fence has already ended
   */
  public void complete() {
    end(0);
  }

  /**
   * Tells that the work has failed. Those who wait get the text of {@code cause}.
   *
   * @throws IllegalStateException if the fence has already ended
   */
  public void fail(Throwable cause) {
    end(Status.of(Objects.requireNonNull(cause, "cause")));
  }

  private void end(int result) {
    Status.check(call(signal -> Raw.signalFence(signal, result)));
  }
}
