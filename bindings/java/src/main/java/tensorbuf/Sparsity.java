package tensorbuf;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import tensorbuf.internal.Abi;
import tensorbuf.internal.Native;

/**
 * Which elements of a tensor are stored, in TensorFlow Lite's form. An immutable value, which is
 * checked when a tensor is given it.
 *
 * @param traversalOrder the axis that each level walks: the tensor's own, then the blocks'
 * @param blockMap axis {@code rank + j} runs within the blocks of axis {@code blockMap[j]}
 * @param levels the steps of a walk that meets the stored values in their order
 */
public record Sparsity(int[] traversalOrder, int[] blockMap, List<Level> levels) {
  /**
   * One step of the walk. From position p, a dense level leads to {@code p * denseSize + c} for
   * each coordinate c. A CSR level leads to each i from {@code segments[p]} up to {@code segments[p
   * + 1]}, whose coordinate is {@code indices[i]}.
   *
   * @param denseSize the number of coordinates; it may be 0 for a CSR level outside a block
   * @param segments empty for a dense level
   * @param indices empty for a dense level
   */
  public record Level(int denseSize, int[] segments, int[] indices) {
    /** Copies the arrays, as their accessors do. */
    public Level {
      segments = segments.clone();
      indices = indices.clone();
    }

    /** A level that has every coordinate. */
    public static Level dense(int size) {
      return new Level(size, new int[0], new int[0]);
    }

    /** A level that has some of them. */
    public static Level csr(int[] segments, int[] indices) {
      return new Level(0, segments, indices);
    }

    /** Whether the level has every coordinate. */
    public boolean isDense() {
      return segments.length == 0 && indices.length == 0;
    }

    @Override
    public int[] segments() {
      return segments.clone();
    }

    @Override
    public int[] indices() {
      return indices.clone();
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Level that
          && denseSize == that.denseSize
          && Arrays.equals(segments, that.segments)
          && Arrays.equals(indices, that.indices);
    }

    @Override
    public int hashCode() {
      return Objects.hash(denseSize, Arrays.hashCode(segments), Arrays.hashCode(indices));
    }

    @Override
    public String toString() {
      return "Level[denseSize=%d, segments=%s, indices=%s]"
          .formatted(denseSize, Arrays.toString(segments), Arrays.toString(indices));
    }

    private static Level of(MemorySegment struct) {
      return new Level(
          struct.get(JAVA_INT, Abi.SparseLevel.DENSE_SIZE),
          ints(
              struct,
              Abi.SparseLevel.SEGMENTS,
              struct.get(JAVA_LONG, Abi.SparseLevel.SEGMENT_COUNT)),
          ints(
              struct, Abi.SparseLevel.INDICES, struct.get(JAVA_LONG, Abi.SparseLevel.INDEX_COUNT)));
    }

    private void fill(MemorySegment struct, Arena arena) {
      struct.set(JAVA_INT, Abi.SparseLevel.DENSE_SIZE, denseSize);
      if (!isDense()) {
        struct.set(JAVA_INT, Abi.SparseLevel.FORMAT, Abi.SPARSE_LEVEL_CSR);
        struct.set(ADDRESS, Abi.SparseLevel.SEGMENTS, arena.allocateFrom(JAVA_INT, segments));
        struct.set(JAVA_LONG, Abi.SparseLevel.SEGMENT_COUNT, segments.length);
        struct.set(ADDRESS, Abi.SparseLevel.INDICES, arena.allocateFrom(JAVA_INT, indices));
        struct.set(JAVA_LONG, Abi.SparseLevel.INDEX_COUNT, indices.length);
      }
    }
  }

  /** Copies the arrays, as their accessors do, and the list. */
  public Sparsity {
    traversalOrder = traversalOrder.clone();
    blockMap = blockMap.clone();
    levels = List.copyOf(levels);
    if (traversalOrder.length != levels.size()) {
      throw new IllegalArgumentException(
          "traversalOrder has " + traversalOrder.length + " axes for " + levels.size() + " levels");
    }
  }

  /** A matrix in compressed sparse rows: row r has the values from {@code rowStarts[r]} on. */
  public static Sparsity csr(int[] rowStarts, int[] columns) {
    return new Sparsity(
        new int[] {0, 1},
        new int[0],
        List.of(Level.dense(rowStarts.length - 1), Level.csr(rowStarts, columns)));
  }

  @Override
  public int[] traversalOrder() {
    return traversalOrder.clone();
  }

  @Override
  public int[] blockMap() {
    return blockMap.clone();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Sparsity that
        && Arrays.equals(traversalOrder, that.traversalOrder)
        && Arrays.equals(blockMap, that.blockMap)
        && levels.equals(that.levels);
  }

  @Override
  public int hashCode() {
    return Objects.hash(Arrays.hashCode(traversalOrder), Arrays.hashCode(blockMap), levels);
  }

  @Override
  public String toString() {
    return "Sparsity[traversalOrder=%s, blockMap=%s, levels=%s]"
        .formatted(Arrays.toString(traversalOrder), Arrays.toString(blockMap), levels);
  }

  /** A copy of the TB_Sparsity at {@code address}. */
  static Sparsity at(long address) {
    MemorySegment struct = Native.MEMORY.asSlice(address, Abi.Sparsity.SIZE);
    int count = struct.get(JAVA_INT, Abi.Sparsity.LEVEL_COUNT);
    MemorySegment levels =
        Native.array(struct, Abi.Sparsity.LEVELS, (long) count * Abi.SparseLevel.SIZE);
    return new Sparsity(
        ints(struct, Abi.Sparsity.TRAVERSAL_ORDER, count),
        ints(struct, Abi.Sparsity.BLOCK_MAP, struct.get(JAVA_INT, Abi.Sparsity.BLOCK_MAP_COUNT)),
        IntStream.range(0, count).mapToObj(i -> Level.of(level(levels, i))).toList());
  }

  MemorySegment toStruct(Arena arena) {
    MemorySegment array = arena.allocate((long) levels.size() * Abi.SparseLevel.SIZE, Long.BYTES);
    for (int i = 0; i < levels.size(); i++) {
      levels.get(i).fill(level(array, i), arena);
    }
    MemorySegment struct = Native.sizedStruct(arena, Abi.Sparsity.SIZE);
    struct.set(JAVA_INT, Abi.Sparsity.LEVEL_COUNT, levels.size());
    struct.set(JAVA_INT, Abi.Sparsity.BLOCK_MAP_COUNT, blockMap.length);
    struct.set(ADDRESS, Abi.Sparsity.TRAVERSAL_ORDER, arena.allocateFrom(JAVA_INT, traversalOrder));
    struct.set(ADDRESS, Abi.Sparsity.BLOCK_MAP, arena.allocateFrom(JAVA_INT, blockMap));
    struct.set(ADDRESS, Abi.Sparsity.LEVELS, array);
    return struct;
  }

  private static MemorySegment level(MemorySegment levels, long index) {
    return levels.asSlice(index * Abi.SparseLevel.SIZE, Abi.SparseLevel.SIZE);
  }

  private static int[] ints(MemorySegment struct, int field, long count) {
    return Native.array(struct, field, count * Integer.BYTES).toArray(JAVA_INT);
  }
}
