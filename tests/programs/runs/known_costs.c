// Costs that are known by construction. Its arguments are pairs, done in order:
//   cpu MS    uses that much CPU time        naps N    sleeps for 200 us, N times
//   sleep MS  sleeps                         touch N   faults in N pages
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static long cpu_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

// On a busy machine each reading may end the thread's turn just before a tick, so tests build both.
static void use_cpu(long ms) {
  const long end = cpu_us() + 1000 * ms;
#ifdef READS_CPU_CLOCK
  while (cpu_us() < end) {
    for (volatile int i = 0; i < 50000; ++i) continue;
  }
#else
  for (long left_us = 1000 * ms; left_us > 0; left_us = end - cpu_us()) {
    for (volatile long step = 0; step < 50 * left_us; ++step) continue;
  }
#endif
}

static void touch(long pages) {
  char* memory = mmap(NULL, pages * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, pages * 4096, MADV_NOHUGEPAGE);
  for (long page = 0; page < pages; ++page) memory[page * 4096] = 1;
}

int main(int argc, char** argv) {
  for (int i = 1; i + 1 < argc; i += 2) {
    const long amount = atol(argv[i + 1]);
    if (strcmp(argv[i], "cpu") == 0) use_cpu(amount);
    if (strcmp(argv[i], "sleep") == 0) usleep(1000 * amount);
    if (strcmp(argv[i], "touch") == 0) touch(amount);
    for (long nap = 0; strcmp(argv[i], "naps") == 0 && nap < amount; ++nap) usleep(200);
  }
  return 0;
}
