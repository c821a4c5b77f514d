// What with_c.go calls.
void calledBack(void);

__attribute__((noinline)) void in_c(long steps) {
  // As any optimised function may, it uses the frame pointer's register for something else.
  while (steps-- > 0) __asm__ volatile("xor %%ebp, %%ebp" : : : "rbp");
}

void calls_back(void) {
  calledBack();
  in_c(1000000);
  __asm__ volatile("");  // so that it is no tail call
}
