// Prints how many bytes of its stack were overwritten while it was being sampled, and how many
// below the kernel's own frame on an alternate stack of its own.
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "tests/programs/work.h"

enum { kSize = 1 << 16, kPaint = 0xa5 };
static unsigned char alternate[kSize];

static long used_of(const volatile unsigned char* stack) {
  long untouched = 0;
  while (untouched < kSize && stack[untouched] == kPaint) ++untouched;
  return kSize - untouched;
}

KEPT_APART unsigned char* paint_below(void) {
  unsigned char* below = __builtin_alloca(kSize);
  memset(below, kPaint, kSize);
  __asm__ volatile("" : "+r"(below) : : "memory");
  return below;
}

KEPT_APART void do_nothing(int signal) { (void)signal; }

int main(void) {
  burn(0.001);  // binds the clock, which takes stack of its own
  const unsigned char* below = paint_below();
  burn(0.2);
  const long own = used_of(below);

  sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = kSize}, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_ONSTACK}, NULL);
  memset(alternate, kPaint, kSize);
  raise(SIGUSR1);
  const long kernels = used_of(alternate);
  burn(0.2);
  printf("%ld %ld\n", own, used_of(alternate) - kernels);
  return 0;
}
