// Named threads that run, sleep and compete for one CPU. Each prints, as a line of JSON, its life
// by its own clocks: time off the CPU is blocked while it is due to sleep, and runnable otherwise.
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/programs/work.h"

struct Plan {
  const char* name;
  int rounds;
  double running;
  double sleeping;
};

static _Thread_local double born;

static void* live(void* argument) {
  const struct Plan* plan = argument;
  born = wall_seconds();
  pthread_setname_np(pthread_self(), plan->name);
  for (int round = 0; round < plan->rounds; ++round) {
    burn(plan->running);
    if (plan->sleeping > 0) usleep((useconds_t)(plan->sleeping * 1e6));
  }
  const double running = cpu_seconds();
  const double blocked = plan->rounds * plan->sleeping;
  const double runnable = wall_seconds() - born - running - blocked;
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  printf(
      "{\"name\": \"%s\", \"running\": %f, \"blocked\": %f, \"runnable\": %f, "
      "\"voluntary_switches\": %ld, \"involuntary_switches\": %ld}\n",
      plan->name, running, blocked, runnable, usage.ru_nvcsw, usage.ru_nivcsw);
  return NULL;
}

int main(int argc, char** argv) {
  (void)argv;
  static struct Plan brief = {"brief", 1, 0.001, 0.003};
  static struct Plan plans[] = {
      {"rival_a", 1, 0.6, 0}, {"rival_b", 1, 0.6, 0}, {"napper", 5, 0.05, 0.1}};
  pthread_t threads[3];
  if (argc > 1) {
    for (int count = 0; count < 200; ++count) {
      pthread_create(threads, NULL, live, &brief);
      pthread_join(threads[0], NULL);
    }
    return 0;
  }
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  for (int index = 0; index < 3; ++index)
    pthread_create(&threads[index], NULL, live, &plans[index]);
  for (int index = 0; index < 3; ++index) pthread_join(threads[index], NULL);
  return 0;
}
