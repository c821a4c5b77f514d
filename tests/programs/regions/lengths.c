// Regions whose lengths are known from outside the profiler. The argument names the case.
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "include/callsift.h"
#include "tests/programs/work.h"

// Chains of dependent steps, taken in turn so that a change in the processor's speed hits all.
static void chains(void) {
  for (int pass = 0; pass < 20000; ++pass) {
    CALLSIFT_BEGIN("empty");
    CALLSIFT_END("empty");
    CALLSIFT_BEGIN("one");
    compute(1000);
    CALLSIFT_END("one");
    CALLSIFT_BEGIN("ten");
    compute(10000);
    CALLSIFT_END("ten");
    CALLSIFT_BEGIN("outer");
    for (int inner = 0; inner < 20; ++inner) {
      CALLSIFT_BEGIN("inner");
      compute(500);
      CALLSIFT_END("inner");
    }
    CALLSIFT_END("outer");
    CALLSIFT_BEGIN("shell");
    for (int inner = 0; inner < 20; ++inner) {
      CALLSIFT_BEGIN("hollow");
      CALLSIFT_END("hollow");
    }
    CALLSIFT_END("shell");
  }
}

// Four passes in five take 20 us by the kernel's clock, and the fifth 60 us.
static void clocked(void) {
  for (int pass = 0; pass < 5000; ++pass) {
    CALLSIFT_SCOPE("clocked");
    const double end = wall_seconds() + (pass % 5 == 0 ? 60e-6 : 20e-6);
    while (wall_seconds() < end) continue;
  }
}

static void move_to(int cpu) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  sched_setaffinity(0, sizeof one, &one);
}

static void ignore(int signal) { (void)signal; }

// Every tenth pass is disturbed. Prints how many changed their CPU.
static void disturbed(void) {
  int cpus[2] = {0}, found = 0, moves = 0;
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus[found++] = cpu;
  }
  move_to(cpus[0]);
  signal(SIGUSR1, ignore);
  for (int pass = 0; pass < 300; ++pass) {
    CALLSIFT_BEGIN("sleepy");
    if (pass % 10 == 0) usleep(1000);
    CALLSIFT_END("sleepy");
    CALLSIFT_BEGIN("moving");
    if (pass % 10 == 0 && found == 2) move_to(cpus[++moves % 2]);
    CALLSIFT_END("moving");
    CALLSIFT_BEGIN("signalled");
    if (pass % 10 == 0) raise(SIGUSR1);
    CALLSIFT_END("signalled");
  }
  CALLSIFT_BEGIN("asleep");
  usleep(5000);
  CALLSIFT_END("asleep");
  printf("%d\n", moves);
}

// Each sleep comes just before a pass, and none inside one.
static void frames(void) {
  for (int frame = 0; frame < 100; ++frame) {
    for (int item = 0; item < 300; ++item) {
      CALLSIFT_SCOPE("item");
      compute(50);
    }
    usleep(200);
    CALLSIFT_SCOPE("frame");
    compute(30000);
  }
}

int main(int count, char** words) {
  if (count != 2) return 2;
  if (strcmp(words[1], "chains") == 0) chains();
  if (strcmp(words[1], "clocked") == 0) clocked();
  if (strcmp(words[1], "disturbed") == 0) disturbed();
  if (strcmp(words[1], "frames") == 0) frames();
  return 0;
}
