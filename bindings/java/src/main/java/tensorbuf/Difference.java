package tensorbuf;

import java.util.EnumSet;
import java.util.Set;
import tensorbuf.internal.Abi;

/**
 * How the tensors of one name in two files differ.
 *
 * @param kinds empty if they are equal
 * @param count how many elements differ by more than the tolerances
 * @param maxAbsolute the largest {@code |a - b|}, which is infinite between NaN and a number
 * @param maxRelative the largest {@code |a - b| / |b|}
 */
public record Difference(Set<Kind> kinds, long count, double maxAbsolute, double maxRelative) {
  /** The ways in which two tensors can differ. */
  public enum Kind {
    ONLY_IN_FIRST(Abi.DIFF_ONLY_IN_FIRST),
    ONLY_IN_SECOND(Abi.DIFF_ONLY_IN_SECOND),
    /** The values are then not compared. */
    SHAPE(Abi.DIFF_SHAPE),
    DATA_TYPE(Abi.DIFF_DTYPE),
    VALUES(Abi.DIFF_VALUES);

    private final int flag;

    Kind(int flag) {
      this.flag = flag;
    }

    static Set<Kind> in(int flags) {
      Set<Kind> kinds = EnumSet.allOf(Kind.class);
      kinds.removeIf(kind -> (kind.flag & flags) == 0);
      return Set.copyOf(kinds);
    }
  }
}
