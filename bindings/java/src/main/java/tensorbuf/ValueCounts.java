package tensorbuf;

/**
 * How many of a tensor's elements are not finite.
 *
 * @param nanCount those that are NaN
 * @param infinityCount those that are infinite
 */
public record ValueCounts(long nanCount, long infinityCount) {}
