// The frame of a hazard program: it runs the case that its first argument names. Each case calls
// `work` with shares that add up to one, so that a test knows what the profile must hold.
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/work.h"

#define WORK_SECONDS 0.16
#define FORBIDDEN_STATUS 77

KEPT_APART __attribute__((unused)) static void work(double share) { burn(WORK_SECONDS * share); }

static inline void check(int holds, const char* claim, int line, int status) {
  if (holds) return;
  printf("line %d: not so: %s (%s)\n", line, claim, strerror(errno));
  _exit(status);
}
#define CHECK(claim) check((claim) ? 1 : 0, #claim, __LINE__, 99)
/// For what a system may forbid, with or without a profiler.
#define NEEDS(claim) check((claim) ? 1 : 0, #claim, __LINE__, FORBIDDEN_STATUS)

/// Repeats `statement` for as much CPU time as `work(1)` takes.
#define KEEP_DOING(statement)                                                   \
  for (const double end = cpu_seconds() + WORK_SECONDS; cpu_seconds() < end;) { \
    statement;                                                                  \
  }

static inline pthread_t start_thread(void* (*routine)(void*), void* argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
  return thread;
}

static inline int status_of(pid_t child) {
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child);
  return status;
}

static inline void handle(int number, void (*handler)(int), int flags) {
  struct sigaction action;
  memset(&action, 0, sizeof action);
  action.sa_handler = handler;
  action.sa_flags = flags;
  CHECK(sigaction(number, &action, NULL) == 0);
}

static inline void fire_every(int timer, long microseconds) {
  const struct itimerval setting = {{0, microseconds}, {0, microseconds}};
  CHECK(setitimer((__itimer_which_t)timer, &setting, NULL) == 0);
}

struct Case {
  const char* name;
  void (*run)(void);
};
static struct Case cases[64];
static int case_count;
static char* program;
static char** operands;  // what follows the case's name

#define CASE(function)                                             \
  KEPT_APART static void function(void);                           \
  __attribute__((constructor)) static void list_##function(void) { \
    cases[case_count].name = #function;                            \
    cases[case_count++].run = function;                            \
  }                                                                \
  static void function(void)

int main(int count, char** words) {  // NOLINT(misc-definitions-in-headers)
  setvbuf(stdout, NULL, _IONBF, 0);
  program = words[0];
  operands = words + 2;
  for (int index = 0; count > 1 && index < case_count; ++index) {
    if (strcmp(cases[index].name, words[1]) != 0) continue;
    cases[index].run();
    puts("done");
    return 0;
  }
  return 2;
}
