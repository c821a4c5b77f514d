// A child works and then calls exec, again and again, while its parent has many sleeping threads.
// At the end, the child prints its CPU time in microseconds.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kSleepers = 500, kWorkUs = 15000, kAllWorkUs = 120 * kWorkUs };

static long cpu_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void* sleep_on(void* unused) {
  for (;;) usleep(50000);
  return unused;
}

int main(int argc, char** argv) {
  if (argc == 1) {
    for (int count = 0; count < kSleepers; ++count) {
      pthread_t thread;
      if (pthread_create(&thread, NULL, sleep_on, NULL) != 0) abort();
    }
    if (fork() != 0) return wait(NULL) < 0;
  }
  for (const long end = cpu_us() + kWorkUs; cpu_us() < end;) {
    for (volatile int step = 0; step < 20000; ++step) {
    }
  }
  if (cpu_us() < kAllWorkUs) return execl(argv[0], argv[0], "again", NULL);
  printf("%d %ld\n", getpid(), cpu_us());
  return 0;
}
