// A 32-bit program without a C library, which prints a line and waits.
void _start(void) {
  int result;
  __asm__ volatile("int $0x80" : "=a"(result) : "a"(4), "b"(1), "c"("\n"), "d"(1));
  for (;;) __asm__ volatile("int $0x80" : "=a"(result) : "a"(29));
}
