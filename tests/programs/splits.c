// Programs whose CPU time is split in a known way: splits CASE SECONDS. Each prints, as JSON, the
// shares that it measured for two functions with their callees, and the process's CPU seconds.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/programs/work.h"

static uint64_t seed = 1;
static double first_seconds;
static double second_seconds;
static double other_seconds;
static char buffer[1 << 20];
static int zeros;

#ifdef READS_CPU_CLOCK
// Pieces of milliseconds. On a shared CPU, each reading lets the scheduler end the turn before a
// tick.
enum { kPiece = 20, kReads = 1, kSums = 1 };
#define TIMED(total, call)               \
  do {                                   \
    const double before = cpu_seconds(); \
    call;                                \
    (total) += cpu_seconds() - before;   \
  } while (0)
#else
// Short pieces by the wall clock, leaving out those that lost the CPU.
enum { kPiece = 1, kReads = 40, kSums = 20 };
#define TIMED(total, call)                         \
  do {                                             \
    const double before = wall_seconds();          \
    call;                                          \
    const double length = wall_seconds() - before; \
    if (length < 1e-3) (total) += length;          \
  } while (0)
#endif

static long steps(double mean) { return (long)random_between(&seed, mean / 2, mean * 3 / 2); }

KEPT_APART void leaf(long count) { compute(count); }
KEPT_APART void heavy_caller(void) { leaf(steps(1.5e5 * kPiece)); }
KEPT_APART void light_caller(void) { leaf(steps(5e4 * kPiece)); }

static void two_callers(void) {
  TIMED(first_seconds, heavy_caller());
  TIMED(second_seconds, light_caller());
}

INLINED void inlined_part(long count) { compute(count); }
KEPT_APART void host(void) {
  TIMED(second_seconds, compute(steps(1e5 * kPiece)));
  TIMED(first_seconds, inlined_part(steps(5e4 * kPiece)));
}

KEPT_APART void ping_work(void) { compute(steps(5e4)); }
KEPT_APART void pong(int depth);
KEPT_APART void ping(int depth) {
  TIMED(first_seconds, ping_work());
  pong(depth);
}
KEPT_APART void pong(int depth) {
  TIMED(second_seconds, compute(steps(1e5)));
  if (depth > 0) ping(depth - 1);
}

static void recursion(void) {
  ping(10);
  TIMED(other_seconds, leaf(steps(2e5)));
}

KEPT_APART void reader(long size) {
  for (; size > 0; size -= (long)sizeof buffer) {
    if (read(zeros, buffer, size < (long)sizeof buffer ? size : sizeof buffer) <= 0) abort();
  }
}
KEPT_APART void arithmetic(long count) { compute(count); }

static void reading(void) {
  for (int count = 0; count < kReads; ++count) TIMED(first_seconds, reader(steps(4e7 / kReads)));
  for (int count = 0; count < kSums; ++count) TIMED(second_seconds, arithmetic(steps(2e6 / kSums)));
}

KEPT_APART void calling_span(double end) {
  while (wall_seconds() < end) reader(1 << 17);
}
KEPT_APART void arithmetic_span(double end) {
  while (wall_seconds() < end) compute(3000);
}

static void alternating(void) {
  TIMED(first_seconds, calling_span(wall_seconds() + random_between(&seed, 50e-6, 150e-6)));
  TIMED(second_seconds, arithmetic_span(wall_seconds() + random_between(&seed, 50e-6, 150e-6)));
}

static const struct {
  const char* name;
  void (*round)(void);
  const char* first;
  const char* second;
  int second_calls_first;
} cases[] = {{"two_callers", two_callers, "heavy_caller", "light_caller"},
             {"inlined", host, "inlined_part", "host", 1},
             {"recursion", recursion, "ping_work", "ping", 1},
             {"reading", reading, "reader", "arithmetic"},
             {"alternating", alternating, "calling_span", "arithmetic_span"}};

int main(int argc, char** argv) {
  zeros = open("/dev/zero", O_RDONLY);
  for (size_t index = 0; argc == 3 && index < sizeof cases / sizeof *cases; ++index) {
    if (strcmp(argv[1], cases[index].name) != 0) continue;
    const double seconds = strtod(argv[2], NULL);
#ifdef READS_CPU_CLOCK
    while (cpu_seconds() < seconds) cases[index].round();
#endif
    for (double left = seconds - cpu_seconds(); left > 0; left = seconds - cpu_seconds()) {
      for (const double end = wall_seconds() + left; wall_seconds() < end;) cases[index].round();
    }
    const double whole = first_seconds + second_seconds + other_seconds;
    if (cases[index].second_calls_first) second_seconds += first_seconds;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("{\"functions\": {\"%s\": %f, \"%s\": %f}, \"getrusage\": %f}\n", cases[index].first,
           first_seconds / whole, cases[index].second, second_seconds / whole,
           (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
               (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
    return 0;
  }
  return 2;
}
