// As small as a program can be, with no libc: it faults in PAGES pages, and ends.
#ifndef PAGES
#define PAGES 0
#endif

static volatile char memory[PAGES + 1][4096];

void _start(void) {
  for (int page = 0; page < PAGES; ++page) memory[page][0] = 1;
  __asm__ volatile("syscall" : : "a"(60), "D"(0));  // exit(0)
}
