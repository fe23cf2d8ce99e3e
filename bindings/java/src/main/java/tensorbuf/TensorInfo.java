package tensorbuf;

/**
 * What a file's header says of one tensor.
 *
 * @param name its name in the file
 * @param dataType the type of the elements
 * @param shape the sizes of the axes
 * @param numBytes the bytes that the elements take once loaded
 * @param allocationType what the loaded tensor would answer; a copy is {@code
 *     PERSISTENT_READ_ONLY}, or {@code DYNAMIC} if it is writable
 */
public record TensorInfo(
    String name, DataType dataType, Shape shape, long numBytes, AllocationType allocationType) {}
