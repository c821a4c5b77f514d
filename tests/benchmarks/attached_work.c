// Work to attach to. It prints a line, waits for one, does a fixed amount of work, prints the
// seconds that this took, and stays until its input ends.
//   compute DEPTH   a loop under that many frames
//   heir            the loop, in a thread that is born as the work starts
//   ping-pong LATE  two threads on one CPU pass a byte back and forth; with 1, the second is born
//                   as the work starts, and so inherits a profiler's clocks
//   churn           brief threads, one after the other
//   sleepers COUNT  no work, but that many threads from the start
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/programs/work.h"

enum { kSteps = 400000000, kPasses = 50000, kBriefThreads = 3000 };

KEPT_APART void descend(long depth, long steps) {
  volatile char locals[48];
  locals[0] = 0;
  if (depth > 0)
    descend(depth - 1, steps);
  else
    compute(steps);
  (void)locals[0];
}

static pthread_t start(void* (*routine)(void*), void* argument) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, routine, argument) != 0) _exit(1);
  return thread;
}

static void* pass_on(void* ends) {
  const int* from_and_to = ends;
  char ball = 0;
  for (int pass = 0; pass < kPasses; ++pass) {
    if (read(from_and_to[0], &ball, 1) != 1 || write(from_and_to[1], &ball, 1) != 1) _exit(1);
  }
  return NULL;
}

static int there[2], back[2];

static pthread_t start_partner(void) {
  static int theirs[2];
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  if (pipe(there) != 0 || pipe(back) != 0) _exit(1);
  theirs[0] = there[0];
  theirs[1] = back[1];
  return start(pass_on, theirs);
}

static void play_with(pthread_t partner) {
  if (write(there[1], "", 1) != 1) _exit(1);
  pass_on((int[]){back[0], there[1]});
  pthread_join(partner, NULL);
}

static void* work_briefly(void* unused) {
  compute(50000);
  return unused;
}

static void* work_long(void* unused) {
  descend(2, kSteps);
  return unused;
}

static void* sleep_on(void* unused) {
  pause();
  return unused;
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const char* job = argv[1];
  const long amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
  for (long count = 0; strcmp(job, "sleepers") == 0 && count < amount; ++count)
    start(sleep_on, NULL);
  const int is_ping_pong = strcmp(job, "ping-pong") == 0;
  const pthread_t partner = is_ping_pong && amount == 0 ? start_partner() : 0;
  setlinebuf(stdout);
  puts("ready");
  getchar();

  const double began = wall_seconds();
  if (strcmp(job, "compute") == 0) descend(amount, kSteps);
  if (strcmp(job, "heir") == 0) pthread_join(start(work_long, NULL), NULL);
  if (is_ping_pong) play_with(amount == 0 ? partner : start_partner());
  for (int count = 0; strcmp(job, "churn") == 0 && count < kBriefThreads; ++count)
    pthread_join(start(work_briefly, NULL), NULL);
  printf("%f\n", wall_seconds() - began);
  while (getchar() != EOF) continue;
  return 0;
}
