// With second.c: inlining, also across units, a cold piece, and two static functions of one name.
#include <stdlib.h>

extern volatile int sink;
int across(int n);
int second(int n);

static inline __attribute__((always_inline)) void inner(int n) { sink = n * sink; }
static inline __attribute__((always_inline)) void outer(int n) {
  for (int i = 0; i < n; ++i) inner(i);
}
static __attribute__((noinline)) void twin(int n) { sink += n; }

int main(int argc, char** argv) {
  outer(argc);
  twin(across(argc));
  if (second(argc) == 77) abort();
  return getenv(argv[0]) != 0;
}
