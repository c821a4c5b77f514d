// shapes SECONDS ROUNDS: gives each function of shapes.S that much CPU time, from a caller of its
// own. The callers have frame pointers, so a stack is whole only if rbp is given back.
#include <stdlib.h>

#include "tests/programs/work.h"

// clang-format off
#define SHAPES(DO) \
  DO(old_stack_in_rbx) \
  DO(old_stack_in_rbp) \
  DO(old_stack_in_r11) \
  DO(old_stack_in_slot) \
  DO(by_table) \
  DO(by_tail_jump) \
  DO(beside_a_dead_end) \
  DO(unrolled) \
  DO(probes_its_stack) \
  DO(of_unknown_height)
// clang-format on

#define DEFINE(shape)                                          \
  void shape(long rounds);                                     \
  KEPT_APART void calls_##shape(double seconds, long rounds) { \
    const double end = cpu_seconds() + seconds;                \
    do shape(rounds);                                          \
    while (cpu_seconds() < end);                               \
  }
SHAPES(DEFINE)

// The kernel's copy of a stack ends at the first page that was never touched.
KEPT_APART static void touch_stack(void) {
  volatile char room[48 << 10];
  for (size_t at = 0; at < sizeof room; at += 1024) room[at] = 0;
}

int main(int count, char** words) {
  if (count != 3) return 2;
  touch_stack();
#define CALL(shape) calls_##shape(atof(words[1]), atol(words[2]));
  SHAPES(CALL)
  return 0;
}
