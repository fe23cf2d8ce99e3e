package tensorbuf;

/**
 * One value of a file's metadata.
 *
 * @param text the string itself, or the JSON of anything else, in which a float may also be {@code
 *     NaN}, {@code Infinity} or {@code -Infinity}
 * @param isJson whether the value is something other than a string
 */
public record MetadataValue(String text, boolean isJson) {}
