// Works in a fiber of `makecontext`.
#include <ucontext.h>

#include "tests/programs/work.h"

KEPT_APART static void in_fiber(void) { burn(0.3); }

int main(void) {
  static char stack[1 << 16];
  static ucontext_t fiber;
  static ucontext_t caller;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  fiber.uc_link = &caller;
  makecontext(&fiber, in_fiber, 0);
  return swapcontext(&caller, &fiber);
}
