// Small jobs whose cost a profiler might raise. Each prints the figure that it measured.
//   mutex           nanoseconds for an uncontended lock and unlock
//   spawn           milliseconds to start `true` and wait for it
//   threads [paced] microseconds to start a thread that does nothing and wait for it, each at once
//                   or one in a millisecond
//   idle            the share of a CPU that the parent takes while 1,000 threads sleep
//   time COMMAND    the seconds that it took, and the monotonic clock at its end
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/work.h"

static void* sleep_on(void* unused) {
  pause();
  return unused;
}

static void start_sleepers(int count) {
  for (pthread_t thread; count > 0; --count) pthread_create(&thread, NULL, sleep_on, NULL);
}

static double run(char** command) {
  const double start = wall_seconds();
  pid_t child = 0;
  int status = 1;
  if (posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0)
    waitpid(child, &status, 0);
  if (status != 0) _exit(1);
  return wall_seconds() - start;
}

static double mutex(void) {
  enum { kRounds = 20000000 };
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  start_sleepers(1);  // with one thread, glibc leaves the atomic instructions out
  const double start = wall_seconds();
  for (int round = 0; round < kRounds; ++round) {
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
  }
  return (wall_seconds() - start) * 1e9 / kRounds;
}

static double spawn(void) {
  double seconds = 0;
  for (int round = 0; round < 200; ++round) seconds += run((char*[]){"/bin/true", NULL});
  return seconds * 1e3 / 200;
}

static void* do_nothing(void* unused) { return unused; }

static double threads(int is_paced) {
  const int rounds = is_paced ? 300 : 5000;
  double seconds = 0;
  for (int round = 0; round < rounds; ++round) {
    const double start = wall_seconds();
    pthread_t thread;
    if (pthread_create(&thread, NULL, do_nothing, NULL) != 0) _exit(1);
    pthread_join(thread, NULL);
    seconds += wall_seconds() - start;
    if (is_paced) usleep(1000);
  }
  return seconds * 1e6 / rounds;
}

static double idle(void) {
  clockid_t parent = 0;
  clock_getcpuclockid(getppid(), &parent);
  start_sleepers(1000);
  sleep(1);
  const double before = seconds_on(parent);
  sleep(2);
  return (seconds_on(parent) - before) / 2;
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  if (strcmp(argv[1], "mutex") == 0) printf("%f\n", mutex());
  if (strcmp(argv[1], "spawn") == 0) printf("%f\n", spawn());
  if (strcmp(argv[1], "threads") == 0) printf("%f\n", threads(argc > 2));
  if (strcmp(argv[1], "idle") == 0) printf("%f\n", idle());
  if (strcmp(argv[1], "time") == 0) {
    const double seconds = run(argv + 2);
    printf("%f %f\n", seconds, wall_seconds());
  }
  return 0;
}
