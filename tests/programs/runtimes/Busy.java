// Leans on the JVM's own signals: null checks, stack overflow and safepoints are all faults.
public class Busy {
  static int depth(int n) { return depth(n + 1) + 1; }

  static long churn(int seed) {
    long sum = 0;
    for (int round = 0; round < 400000; round++) {
      int[] cells = round % 5000 == 4999 ? null : new int[16 + round % 64];
      try {
        sum += cells.length * seed;
      } catch (NullPointerException expected) {
        sum += 1;
      }
    }
    try {
      depth(0);
    } catch (StackOverflowError expected) {
      sum += 7;
    }
    return sum;
  }

  public static void main(String[] words) throws Exception {
    System.out.println(java.util.stream.IntStream.range(1, 5).parallel().mapToLong(Busy::churn).sum());
    System.gc();
    System.out.println(new ProcessBuilder("true").start().waitFor());
  }
}
