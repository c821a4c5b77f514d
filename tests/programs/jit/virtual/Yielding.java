// A virtual thread gives way again and again, so that `outer` waits in the Java heap while `inner`
// and `work` run. Needs Java 21.
public class Yielding {
  static volatile long result;

  static void work() {
    long sum = 0;
    for (int step = 0; step < 200_000; step++) sum = sum * 31 + step;
    result = sum;
  }

  static void inner() {
    for (int round = 0; round < 3000; round++) {
      work();
      Thread.yield();
    }
  }

  static void outer() {
    inner();
    result++;
  }

  public static void main(String[] words) throws InterruptedException {
    Thread.startVirtualThread(Yielding::outer).join();
  }
}
