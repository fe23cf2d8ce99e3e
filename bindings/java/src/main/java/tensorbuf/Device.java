package tensorbuf;

/**
 * Where bytes are.
 *
 * @param type DLPack's {@code DLDeviceType}
 * @param id which device of that type
 */
public record Device(int type, int id) {
  /** The host's own memory. */
  public static final Device CPU = new Device(1, 0);
}
