// Rounds of work whose CPU time is split between `first` and `second` in a known way:
//   rhythms LIFE PACE SECOND SHARE WORK_US PERIOD_US SECONDS [of_all]
// LIFE:   each round runs in `main`, in one `worker`, or in a new `thread` or `process`.
// PACE:   rounds follow at `once`, by a `timer`, after a `sleep`, at `random`, after a `yield`; or
//         both functions `spin` until their deadlines.
// SECOND: it does `compute`, `short_calls`, one `long_call`, or `faults`.
// Prints the share of `first`: by construction if both compute without a pause, and otherwise by
// the CPU clock. With `of_all`, that is its share of all CPU time, in rounds or between them.
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/work.h"

enum { kPage = 4096, kMostBytes = 64 << 20 };

static const char* life;
static const char* pace;
static enum { kCompute, kShortCalls, kLongCall, kFaults } second_does;
static double share;
static double period;
static long rounds;
static long first_steps;
static long second_units;
static double round_start;
static char* buffer;
static double* spent;  // by each function, shared with children

static int is(const char* word, const char* wanted) { return strcmp(word, wanted) == 0; }

INLINED void spin_until(double end) {
  while (wall_seconds() < end) compute(3000);
}

INLINED void do_units(long units) {
  if (second_does == kCompute) compute(units);
  for (long call = 0; second_does == kShortCalls && call < units; ++call) {
    syscall(SYS_getrandom, buffer, 512, 0);
  }
  if (second_does == kLongCall && syscall(SYS_getrandom, buffer, units, 0) != units) abort();
  if (second_does == kFaults) {
    char* pages = mmap(NULL, units * kPage, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long page = 0; page < units; ++page) pages[page * kPage] = 1;
    munmap(pages, units * kPage);
  }
}

KEPT_APART void first(void) {
  is(pace, "spin") ? spin_until(round_start + share * period) : compute(first_steps);
}

KEPT_APART void second(void) {
  is(pace, "spin") ? spin_until(round_start + period) : do_units(second_units);
}

// A processor's speed may change in the milliseconds after a sleep, and so the split with it.
static int is_by_construction(void) {
  return second_does == kCompute && (is(pace, "once") || is(pace, "yield"));
}

KEPT_APART void* one_round(void* unused) {
  const int is_timed = !is_by_construction();
  const double start = is_timed ? cpu_seconds() : 0;
  first();
  const double middle = is_timed ? cpu_seconds() : 0;
  second();
  spent[0] += middle - start;
  spent[1] += (is_timed ? cpu_seconds() : 0) - middle;
  return unused;
}

static void run_round(void) {
  pthread_t thread;
  if (is(life, "thread")) {
    if (pthread_create(&thread, NULL, one_round, NULL) != 0) abort();
    pthread_join(thread, NULL);
  } else if (is(life, "process")) {
    if (fork() == 0) _exit(one_round(NULL) != NULL);
    wait(NULL);
  } else {
    one_round(NULL);
  }
}

static struct timespec as_timespec(double seconds) {
  return (struct timespec){(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
}

static void* run_rounds(void* unused) {
  uint64_t seed = getpid();
  const double start = wall_seconds();
  for (long round = 0; round < rounds; ++round) {
    round_start = start + (double)round * period;
    const struct timespec deadline = as_timespec(round_start);
    const struct timespec pause =
        as_timespec(is(pace, "random") ? random_between(&seed, 0, period) : period / 2);
    if (is(pace, "timer")) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
    if (is(pace, "sleep") || is(pace, "random")) nanosleep(&pause, NULL);
    if (is(pace, "yield")) sched_yield();
    run_round();
  }
  return unused;
}

// The least of three tries, since any may have been interrupted.
#define SECONDS_FOR(result, call)                     \
  for (int try = 0; try < 3; ++try) {                 \
    const double before = cpu_seconds();              \
    call;                                             \
    const double took = cpu_seconds() - before;       \
    if (try == 0 || took < (result)) (result) = took; \
  }

static void size_the_work(double work) {
  const long trial_units[] = {500000, 200, 100000, 100};
  double step = 0;
  double unit = 0;
  SECONDS_FOR(step, compute(trial_units[kCompute]));
  SECONDS_FOR(unit, do_units(trial_units[second_does]));
  if (second_does == kCompute) unit = step;
  first_steps = (long)(work * share / step * (double)trial_units[kCompute]);
  second_units = 1 + (long)(work * (1 - share) / unit * (double)trial_units[second_does]);
}

static double all_cpu_seconds(void) {
  struct rusage children;
  getrusage(RUSAGE_CHILDREN, &children);
  return seconds_on(CLOCK_PROCESS_CPUTIME_ID) +
         (double)(children.ru_utime.tv_sec + children.ru_stime.tv_sec) +
         (double)(children.ru_utime.tv_usec + children.ru_stime.tv_usec) / 1e6;
}

int main(int count, char** words) {
  if (count != 8 && count != 9) return 2;
  life = words[1];
  pace = words[2];
  second_does = is(words[3], "short_calls") ? kShortCalls
                : is(words[3], "long_call") ? kLongCall
                : is(words[3], "faults")    ? kFaults
                                            : kCompute;
  share = strtod(words[4], NULL);
  const double work = strtod(words[5], NULL) / 1e6;
  period = strtod(words[6], NULL) / 1e6;
  rounds = (long)(strtod(words[7], NULL) / (is(pace, "spin") ? period : work));
  buffer = malloc(kMostBytes);
  spent = mmap(NULL, kPage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  size_the_work(work);
  pthread_t worker;
  if (is(life, "worker")) {
    if (pthread_create(&worker, NULL, run_rounds, NULL) != 0) abort();
    pthread_join(worker, NULL);
  } else {
    run_rounds(NULL);
  }
  if (count == 9) spent[1] = all_cpu_seconds() - spent[0];
  printf("%f\n", is_by_construction() ? share : spent[0] / (spent[0] + spent[1]));
  return 0;
}
