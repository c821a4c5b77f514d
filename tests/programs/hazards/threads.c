// Starts and ends threads in every way.
#include <dirent.h>
#include <dlfcn.h>
#include <sched.h>
#include <sys/syscall.h>
#if __GLIBC_PREREQ(2, 28)
#include <threads.h>
#endif

#include "tests/programs/hazards/cases.h"

static double share;

static void* do_share(void* unused) {
  work(share);
  return unused;
}

static void* live_a_millisecond(void* seed) {
  uint64_t state = (uintptr_t)seed;
  random_between(&state, 0, 1);
  work(random_between(&state, 0.5, 1.5) * 0.001 / WORK_SECONDS);
  return NULL;
}

CASE(short_lived) {
  for (uintptr_t index = 0; index < (uintptr_t)atoi(operands[0]); index += 2) {
    const pthread_t first = start_thread(live_a_millisecond, (void*)index);
    pthread_join(start_thread(live_a_millisecond, (void*)(index + 1)), NULL);
    pthread_join(first, NULL);
  }
}

static pthread_barrier_t barrier;

static void* work_among_many(void* works) {
  pthread_barrier_wait(&barrier);
  if (works != NULL) work(0.1);
  pthread_barrier_wait(&barrier);
  return NULL;
}

CASE(thousand_at_once) {
  enum { kThreads = 1000 };
  static pthread_t threads[kThreads];
  pthread_barrier_init(&barrier, NULL, kThreads);
  for (int index = 0; index < kThreads; ++index) {
    NEEDS(pthread_create(&threads[index], NULL, work_among_many,
                         index % 100 == 99 ? threads : NULL) == 0);
  }
  for (int index = 0; index < kThreads; ++index) pthread_join(threads[index], NULL);
}

extern pthread_t early_thread __attribute__((weak));

CASE(started_by_a_constructor) { pthread_join(early_thread, NULL); }

static void* outlive(void* first) {
  pthread_join((pthread_t)first, NULL);
  void* plugin = dlopen(operands[0], RTLD_NOW);
  ((void (*)(double))dlsym(plugin, "run_plugin"))(WORK_SECONDS);
  puts("outlived");
  return NULL;
}

CASE(main_leaves_first) {
  start_thread(outlive, (void*)pthread_self());
  pthread_exit(NULL);
}

CASE(counts_its_threads) {
  work(1);
  DIR* tasks = opendir("/proc/self/task");
  int count = 0;
  for (struct dirent* entry; (entry = readdir(tasks)) != NULL;) count += entry->d_name[0] != '.';
  closedir(tasks);
  CHECK(count == 1);
}

// The kernel allows it only to a process with one thread.
CASE(unshares) {
  work(0.5);
  NEEDS(unshare(CLONE_NEWUSER) == 0);
  const pid_t child = fork();
  if (child == 0) _exit(do_share((share = 0.5, NULL)) != NULL);
  CHECK(status_of(child) == 0);
}

#if __GLIBC_PREREQ(2, 28)
static int c11_routine(void* unused) { return do_share(unused) == NULL ? -7 : 0; }

CASE(c11_thread) {
  thrd_t thread;
  int result = 0;
  share = 1;
  CHECK(thrd_create(&thread, c11_routine, NULL) == thrd_success);
  CHECK(thrd_join(thread, &result) == thrd_success && result == -7);
}
#endif

static void work_in_destructor(void* unused) { do_share(unused); }

static void* leave_work_behind(void* key) {
  pthread_setspecific(*(pthread_key_t*)key, key);
  pthread_exit(NULL);
}

CASE(works_in_a_destructor) {
  pthread_key_t key;
  share = 1;
  pthread_key_create(&key, work_in_destructor);
  pthread_join(start_thread(leave_work_behind, &key), NULL);
}

static int unseen_work(void* unused) {
  compute(30000000);
  return unused != NULL;
}

// In glibc 2.17, returning would end the whole process.
static int work_and_leave(void* unused) { return (int)syscall(SYS_exit, unseen_work(unused)); }

// It shares its creator's thread-local storage, and libc knows nothing of it.
CASE(raw_clone) {
  static _Alignas(16) char stack[64 << 10];
  static volatile pid_t running = 1;
  const int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
  CHECK(clone(work_and_leave, stack + sizeof stack, flags | CLONE_CHILD_CLEARTID, NULL, NULL, NULL,
              &running) > 0);
  work(1);
  while (running) usleep(1000);
}

static volatile int notified;

static void on_timer(union sigval unused) { notified = unseen_work(unused.sival_ptr) + 1; }

// libc starts these threads without calling `pthread_create` by name.
CASE(timer_thread) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
  const struct itimerspec soon = {{0, 0}, {0, 1000}};
  timer_t timer;
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  timer_settime(timer, 0, &soon, NULL);
  work(1);
  while (!notified) usleep(1000);
}

KEPT_APART static void work_at_depth(int depth) {
  if (depth > 0) return work_at_depth(depth - 1);
  compute(150000);
}

static double rounds_end;
static _Atomic int last_round;

static void* work_in_rounds(void* seed) {
  uint64_t state = (uintptr_t)seed;
  const int least_rounds = atoi(operands[1]);
  for (int round = 1;; ++round) {
    work_at_depth((int)random_between(&state, 0, 200));
    // The barrier that follows shows this to every thread before any begins another round.
    if (seed == NULL && round >= least_rounds && wall_seconds() >= rounds_end) last_round = round;
    pthread_barrier_wait(&barrier);
    if (round == last_round) return NULL;
  }
}

static void print_peak_memory(pid_t process) {
  char line[256];
  snprintf(line, sizeof line, "/proc/%d/status", process);
  FILE* status = fopen(line, "r");
  while (fgets(line, sizeof line, status) != NULL) {
    if (strncmp(line, "VmHWM:", 6) == 0) printf("%ld\n", atol(line + 6));
  }
  fclose(status);
}

// Takes the number of threads, and the least numbers of rounds and of milliseconds that they work.
CASE(reports_memory) {
  static pthread_t threads[1000];
  const uintptr_t count = atoi(operands[0]);
  pthread_barrier_init(&barrier, NULL, count);
  rounds_end = wall_seconds() + atoi(operands[2]) / 1e3;
  for (uintptr_t index = 0; index < count; ++index) {
    NEEDS(pthread_create(&threads[index], NULL, work_in_rounds, (void*)index) == 0);
  }
  for (uintptr_t index = 0; index < count; ++index) pthread_join(threads[index], NULL);
  print_peak_memory(getpid());
  print_peak_memory(getppid());
}
