// `level1` is called only by `main`, `level2` only by `level1`, and so on, so each has one true
// depth. The methods are short, and of many shapes, so that most samples fall in prologues,
// epilogues, adapters and stubs. It prints the depth that the JVM itself finds at the bottom.
// Usage: Ladder MILLISECONDS [sleep]
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

public class Ladder {
  interface Rung {
    long level3(long a, long b, long c, long d, long e, long f, long g, long h);
  }

  static class First implements Rung {
    public long level3(long a, long b, long c, long d, long e, long f, long g, long h) {
      return level4((int) a) + h;
    }
  }

  static class Second implements Rung {
    public synchronized long level3(
        long a, long b, long c, long d, long e, long f, long g, long h) {
      return level4((int) a) ^ g;
    }
  }

  static class Third implements Rung {
    public long level3(long a, long b, long c, long d, long e, long f, long g, long h) {
      return level4((int) a) + (long) Math.log(b + 1);
    }
  }

  static final Rung[] RUNGS = {new First(), new Second(), new Third()};
  static final RuntimeException FAILURE = new RuntimeException();
  static final Runtime RUNTIME = Runtime.getRuntime();
  static final int[] FROM = new int[64];
  static Object kept;
  static boolean sleeps;

  static long level6(int step) {
    if (step == 0) System.out.println(new Throwable().getStackTrace().length);
    if (step % 512 == 511) throw FAILURE;
    if (step % 4096 == 1) return RUNTIME.availableProcessors();
    if (sleeps && step % 65536 == 2) java.util.concurrent.locks.LockSupport.parkNanos(20_000_000);
    return step;
  }

  static long level5(int step) {
    int[] copy = new int[64];
    System.arraycopy(FROM, 0, copy, 0, step & 63);
    kept = copy;
    return level6(step) + 1;
  }

  static long level4(int step) {
    return level5(step) + (kept instanceof Rung ? 1 : 2);
  }

  static long level2(int step) {
    try {
      return RUNGS[step % 3].level3(step, 1, 2, 3, 4, 5, 6, 7);
    } catch (RuntimeException caught) {
      return 0;
    }
  }

  static long level1(int first) {
    long sum = 0;
    for (int step = first; step < first + 100_000; step++) sum += level2(step);
    return sum;
  }

  public static void main(String[] words) {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    long end = threads.getCurrentThreadCpuTime() + Long.parseLong(words[0]) * 1_000_000;
    sleeps = words.length > 1;
    for (int round = 0; threads.getCurrentThreadCpuTime() < end; round++) {
      level1(round == 0 ? 0 : 1 + round % 7);
    }
  }
}
