// Spends its first argument's milliseconds of CPU time in `usual`, and its second's in `added`.
#include <stdlib.h>
#include <time.h>

#define SPEND(ms)                                                   \
  for (const clock_t end = clock() + 1000 * (ms); clock() < end;) { \
    for (volatile int step = 0; step < 50000; ++step) continue;     \
  }

__attribute__((noipa)) static void usual(long ms) { SPEND(ms) }
__attribute__((noipa)) static void added(long ms) { SPEND(ms) }

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  usual(atol(argv[1]));
  added(atol(argv[2]));
  return 0;
}
