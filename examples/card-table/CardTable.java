// Each thread stores a reference into an object of its own, and takes no lock. Yet two threads are
// slower than one: see docs/card-table.md.
//
//   java CardTable THREADS MILLIONS_OF_STORES
public class CardTable {
  static final class Node {
    Node next;
    // Allocated just after its node, so two nodes are many cache lines apart.
    final byte[] payload = new byte[512];
  }

  static void relink(Node node, Node[] targets) {
    for (int i = 0; i < 1_000_000; i++) {
      node.next = targets[i & 1];
    }
  }

  public static void main(String[] words) throws InterruptedException {
    int threads = Integer.parseInt(words[0]);
    int millions = Integer.parseInt(words[1]);
    Node[] nodes = new Node[threads];
    for (int t = 0; t < threads; t++) nodes[t] = new Node();

    Thread[] workers = new Thread[threads];
    for (int t = 0; t < threads; t++) {
      Node node = nodes[t];
      workers[t] = new Thread(() -> {
        Node[] targets = {node, node};
        for (int round = 0; round < millions / threads; round++) relink(node, targets);
      }, "worker-" + t);
    }
    long start = System.nanoTime();
    for (Thread worker : workers) worker.start();
    for (Thread worker : workers) worker.join();
    System.out.println((System.nanoTime() - start) / 1_000_000 + " ms");
  }
}
