// Two threads, 60 frames deep, hand a condition variable back and forth: handover ROUNDS [pinned
// [pipes]]. With the last word they hand a byte through pipes.
// Prints, as JSON, how long that took and the process's context switches.
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/programs/work.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static long turn;
static long rounds;
static int has_pipes, pipes[2][2];

KEPT_APART void hand_over(long self) {
  pthread_mutex_lock(&lock);
  while (turn != self) pthread_cond_wait(&changed, &lock);
  turn = 1 - self;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&lock);
}

KEPT_APART void hand_byte_over(long self) {
  char byte;
  if (read(pipes[self][0], &byte, 1) != 1 || write(pipes[1 - self][1], &byte, 1) != 1) abort();
}

KEPT_APART void descend(int depth, long self) {
  if (depth > 0) descend(depth - 1, self);
  for (long round = 0; depth == 0 && round < rounds; ++round) {
    has_pipes ? hand_byte_over(self) : hand_over(self);
  }
  __asm__ volatile("");
}

static void* play(void* self) {
  descend(60, (long)self);
  return NULL;
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  rounds = strtol(argv[1], NULL, 10);
  if (argc > 2) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
  }
  has_pipes =
      argc > 3 && pipe(pipes[0]) == 0 && pipe(pipes[1]) == 0 && write(pipes[0][1], "", 1) == 1;
  const double start = wall_seconds();
  pthread_t other;
  pthread_create(&other, NULL, play, (void*)1);
  play(NULL);
  pthread_join(other, NULL);
  const double seconds = wall_seconds() - start;
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("{\"seconds\": %f, \"voluntary\": %ld, \"involuntary\": %ld}\n", seconds, usage.ru_nvcsw,
         usage.ru_nivcsw);
  return 0;
}
