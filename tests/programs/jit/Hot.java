// Spends its time in `innermost`, called from `middle`, called from `outermost`.
public class Hot {
  static int innermost(int count) {
    int sum = 0;
    for (int step = 0; step < count; step++) sum = sum * sum + step;
    return sum;
  }

  static int middle() {
    int sum = 0;
    for (int round = 0; round < 10000; round++) sum ^= innermost(50 + (round & 7));
    return sum;
  }

  static int outermost() {
    int sum = 0;
    for (int round = 0; round < 1500; round++) sum += middle();
    return sum;
  }

  public static void main(String[] words) {
    System.out.println(outermost());
  }
}
