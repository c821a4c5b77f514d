// Works in named phases as it is told on standard input, and answers each line when it is done:
// "a SECONDS" and "b SECONDS" burn in `phase_a` and `phase_b`; "v SECONDS" in ever new stacks.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/programs/work.h"

static uint64_t seed = 1;

KEPT_APART void phase_a(double seconds) { burn(seconds); }
KEPT_APART void phase_b(double seconds) { burn(seconds); }

KEPT_APART void branch(int depth) {
  if (depth == 0) {
    compute(100000);
  } else if (random_between(&seed, 0, 1) < 0.5) {  // NOLINT(bugprone-branch-clone): two call sites
    branch(depth - 1);
    __asm__ volatile("nop");
  } else {
    branch(depth - 1);
    __asm__ volatile("pause");
  }
}

int main(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  printf("%d\n", getpid());
  for (char line[100]; fgets(line, sizeof line, stdin) != NULL; puts("done")) {
    const double seconds = strtod(line + 1, NULL);
    if (line[0] == 'a') phase_a(seconds);
    if (line[0] == 'b') phase_b(seconds);
    for (const double end = cpu_seconds() + seconds; line[0] == 'v' && cpu_seconds() < end;) {
      branch(200);
    }
  }
  return 5;
}
