// Regions in threads, children and signal handlers, and marks that lack a partner. The first
// argument names the case.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "include/callsift.h"
#include "tests/programs/work.h"

static void passes(const char* name, long count) {
  for (long pass = 0; pass < count; ++pass) {
    CALLSIFT_BEGIN(name);
    CALLSIFT_END(name);
  }
}

static void* worker(void* unused) {
  CALLSIFT_END("left by its thread");
  passes("shared", 1000);
  CALLSIFT_BEGIN("left by its thread");
  pthread_exit(unused);
}

static void threads(void) {
  pthread_t all[8];
  for (int round = 0; round < 25; ++round) {
    for (int each = 0; each < 8; ++each) pthread_create(&all[each], NULL, worker, NULL);
    for (int each = 0; each < 8; ++each) pthread_join(all[each], NULL);
  }
}

static void forks(const char* self) {
  pthread_t thread;
  pthread_create(&thread, NULL, worker, NULL);
  pthread_join(thread, NULL);
  passes("both", 100);
  CALLSIFT_BEGIN("round the fork");
  const pid_t child = fork();
  CALLSIFT_END("round the fork");
  if (child == 0) {
    passes("both", 20);
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    execl(self, self, "many", "7", NULL);
  }
  // A child that the C library does not know of is not recorded, and must come to no harm.
  CALLSIFT_BEGIN("round the raw fork");
  const long raw_child = syscall(SYS_fork);
  CALLSIFT_END("round the raw fork");
  passes("both", 3);
  if (raw_child == 0) _exit(0);
  for (int status = 0; wait(&status) > 0;) {
    if (status != 0) exit(1);
  }
}

static jmp_buf way_out;

KEPT_APART static void jump(void) {
  CALLSIFT_BEGIN("jumped out of");
  longjmp(way_out, 1);
}

KEPT_APART static void recurse(int depth) {
  CALLSIFT_SCOPE("recursive");
  if (depth > 1) recurse(depth - 1);
}

static void unpaired(void) {
  for (int each = 0; each < 3; ++each) CALLSIFT_END("never begun");
  CALLSIFT_BEGIN("outer");
  for (volatile int each = 0; each < 50000; ++each) {
    if (setjmp(way_out) == 0) jump();
  }
  CALLSIFT_END("never begun");
  CALLSIFT_END("outer");
  recurse(10000);
}

static volatile sig_atomic_t alarms;

static void on_alarm(int signal) {
  (void)signal;
  passes("everywhere", 1);
  ++alarms;
}

static void handlers(void) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
  long made = 0;
  for (; alarms < 2000; made += 100) passes("everywhere", 100);
  signal(SIGALRM, SIG_IGN);
  printf("%ld\n", made + alarms);
}

// One buffer holds each name in turn.
static void names(int count) {
  char name[32];
  for (int each = 0; each < count; ++each) {
    snprintf(name, sizeof name, "name %d", each);
    passes(name, each % 5 + 1);
  }
}

// Prints how much its peak memory grew, in KiB, after the first thousand passes.
static void many(long count) {
  struct rusage before, after;
  passes("many", count < 1000 ? count : 1000);
  getrusage(RUSAGE_SELF, &before);
  passes("many", count - 1000);
  getrusage(RUSAGE_SELF, &after);
  printf("%ld\n", after.ru_maxrss - before.ru_maxrss);
}

int main(int count, char** words) {
  if (count < 2) return 2;
  if (strcmp(words[1], "threads") == 0) threads();
  if (strcmp(words[1], "forks") == 0) forks(words[0]);
  if (strcmp(words[1], "unpaired") == 0) unpaired();
  if (strcmp(words[1], "handlers") == 0) handlers();
  if (strcmp(words[1], "names") == 0) names(atoi(words[2]));
  if (strcmp(words[1], "many") == 0) many(atol(words[2]));
  if (strcmp(words[1], "named") == 0) {
    for (int each = 2; each <= count; ++each) passes(words[each], 1);  // the last is null
  }
  if (strcmp(words[1], "killed") == 0) {
    passes("before the kill", 12345);
    raise(SIGKILL);
  }
  return 0;
}
