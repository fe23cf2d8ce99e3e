package tensorbuf;

/**
 * What a file's header says of one tensor.
 *
 * @param name its name in the file
 * @param dataType the type of the elements
 * @param shape the sizes of the axes
 * @param numBytes the bytes that the elements take once loaded
 * @param allocationType what the loaded tensor would answer; {@code DYNAMIC} if it would be a copy
 */
public record TensorInfo(
    String name, DataType dataType, Shape shape, long numBytes, AllocationType allocationType) {}
