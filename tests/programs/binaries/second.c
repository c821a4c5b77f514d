// The other half of first.c.
volatile int sink;

static __attribute__((noinline)) void twin(int n) { sink ^= n; }
int across(int n) { return sink = sink / n; }

__attribute__((noinline)) int second(int n) {
  twin(across(n));
  return sink;
}
