// Programs whose critical path is known by construction: known_paths SCENE [FUNCTION to halve].
// Prints, as JSON, the seconds that the scene took, and those spent in each function.
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/work.h"

enum { kMostFunctions = 8, kHandOvers = 100000 };

// Shared with child processes.
static struct {
  struct {
    const char* name;
    atomic_long ns;
  } spent[kMostFunctions];
  sem_t turns[2];
  atomic_int turn;
  int ends[2][2];
} * shared;
static const char* halved = "";

INLINED void spend(int index, const char* name, double began) {
  shared->spent[index].name = name;
  shared->spent[index].ns += (long)((wall_seconds() - began) * 1e9);
}

// The loop is its own, so that the time is its self time. A step takes about a nanosecond.
#define WORK(index, name)                                                            \
  KEPT_APART void name(double seconds) {                                             \
    const double began = wall_seconds();                                             \
    const long steps = (long)(seconds * (strcmp(halved, #name) == 0 ? 0.5e9 : 1e9)); \
    for (uint64_t step = 0, value = 1; step < (uint64_t)steps; ++step) {             \
      value = value * 6364136223846793005U + 1;                                      \
      __asm__ volatile("" : "+r"(value));                                            \
    }                                                                                \
    spend(index, #name, began);                                                      \
  }
WORK(0, prepare)
WORK(1, slow)
WORK(2, quick)
WORK(3, finish)
WORK(4, decoy)

KEPT_APART void nap(double seconds) {
  const double began = wall_seconds();
  usleep((useconds_t)(seconds * 1e6));
  spend(5, "nap", began);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER, done = PTHREAD_COND_INITIALIZER;

static pthread_t start(void* (*routine)(void*), long argument) {
  pthread_t thread;
  pthread_create(&thread, NULL, routine, (void*)argument);
  return thread;
}

static void run_all(void* (*routine)(void*), int count) {
  pthread_t threads[8];
  for (int index = 0; index < count; ++index) threads[index] = start(routine, index);
  for (int index = 0; index < count; ++index) pthread_join(threads[index], NULL);
}

static void* run_decoy(void* unused) {
  decoy(0.9);
  return unused;
}

static void* run_branch(void* index) {
  if (index == NULL) {
    slow(0.6);
  } else {
    nap(0.1);
  }
  return NULL;
}

static void fork_and_join(void) {
  pthread_detach(start(run_decoy, 0));
  prepare(0.2);
  run_all(run_branch, 2);
  finish(0.15);
  nap(0.1);
}

static atomic_int is_over;

static void* run_until_told(void* unused) {
  while (!is_over) decoy(0.001);
  return unused;
}

// The decoy is joined, and shares a lock, yet nothing waits for its work.
static void* share_a_lock(void* unused) {
  while (!is_over) {
    decoy(0.0002);
    pthread_mutex_lock(&lock);
    decoy(0.00001);
    pthread_mutex_unlock(&lock);
  }
  return unused;
}

static void beside(void* (*routine)(void*)) {
  const pthread_t other = start(routine, 0);
  for (int round = 0; round < 4000; ++round) {
    slow(0.0002);
    pthread_mutex_lock(&lock);
    quick(0.00001);
    pthread_mutex_unlock(&lock);
  }
  is_over = 1;
  pthread_join(other, NULL);
}
static void told_to_stop(void) { beside(run_until_told); }
static void chance_contention(void) { beside(share_a_lock); }

static void* run_rival(void* index) {
  index == NULL ? slow(0.8) : quick(0.6);
  return NULL;
}
static void close_rival(void) { run_all(run_rival, 2); }

static int queued[2];

static void move(int queue, int change) {
  pthread_mutex_lock(&lock);
  while (queued[queue] + change < 0 || queued[queue] + change > 4)
    pthread_cond_wait(&changed, &lock);
  queued[queue] += change;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
}

static void* run_stage(void* index) {
  const long stage = (long)index;
  for (int item = 0; item < 400; ++item) {
    if (stage > 0) move((int)stage - 1, -1);
    stage == 1 ? slow(0.002) : quick(0.0002);
    if (stage < 2) move((int)stage, 1);
  }
  return NULL;
}
static void pipeline(void) { run_all(run_stage, 3); }

static void* queue_up(void* unused) {
  for (int round = 0; round < 200; ++round) {
    pthread_mutex_lock(&lock);
    slow(0.001);
    pthread_mutex_unlock(&lock);
    quick(0.0004);
  }
  return unused;
}
static void convoy(void) { run_all(queue_up, 4); }

static int tasks_left, tasks_open;

static void* serve(void* unused) {
  for (pthread_mutex_lock(&lock); !is_over;) {
    if (tasks_left == 0) {
      pthread_cond_wait(&changed, &lock);
      continue;
    }
    const int task = tasks_left--;
    pthread_mutex_unlock(&lock);
    task == 11 ? slow(0.7) : quick(0.02);
    pthread_mutex_lock(&lock);
    if (--tasks_open == 0) pthread_cond_signal(&done);
  }
  pthread_mutex_unlock(&lock);
  return unused;
}

static void pool(void) {
  for (int worker = 0; worker < 2; ++worker) pthread_detach(start(serve, 0));
  prepare(0.1);
  pthread_mutex_lock(&lock);
  tasks_left = tasks_open = 11;
  pthread_cond_broadcast(&changed);
  while (tasks_open > 0) pthread_cond_wait(&done, &lock);
  pthread_mutex_unlock(&lock);
  finish(0.1);
}

static pthread_barrier_t barrier;

static void* meet(void* index) {
  for (long round = 0; round < 40; ++round) {
    round % 2 == (long)index ? slow(0.02) : quick(0.014);
    pthread_barrier_wait(&barrier);
  }
  return NULL;
}

static void barriers(void) {
  pthread_barrier_init(&barrier, NULL, 2);
  run_all(meet, 2);
}

// Ways for two players to take turns.

static void await_condition(long self) {
  pthread_mutex_lock(&lock);
  while (shared->turn != self) pthread_cond_wait(&changed, &lock);
  pthread_mutex_unlock(&lock);
}
static void pass_condition(long other) {
  pthread_mutex_lock(&lock);
  shared->turn = (int)other;
  pthread_mutex_unlock(&lock);
  pthread_cond_signal(&changed);
}

static void await_futex(long self) {
  while (shared->turn != self) syscall(SYS_futex, &shared->turn, FUTEX_WAIT, 1 - self, NULL);
}
static void pass_futex(long other) {
  shared->turn = (int)other;
  syscall(SYS_futex, &shared->turn, FUTEX_WAKE, 1);
}

static void await_semaphore(long self) { sem_wait(&shared->turns[self]); }
static void pass_semaphore(long other) { sem_post(&shared->turns[other]); }

static void await_byte(long self) {
  char byte;
  if (read(shared->ends[self][0], &byte, 1) != 1) abort();
}
static void poll_for_byte(long self) {
  poll(&(struct pollfd){shared->ends[self][0], POLLIN}, 1, -1);
  await_byte(self);
}
static void pass_byte(long other) {
  if (write(shared->ends[other][1], "", 1) != 1) abort();
}

static void (*await)(long), (*pass)(long);

static void* play(void* player) {
  const long self = (long)player;
  for (int round = 0; round < kHandOvers / 2; ++round) {
    await(self);
    self == 0 ? slow(12e-6) : quick(4e-6);
    pass(1 - self);
  }
  return NULL;
}

static void take_turns(void (*awaits)(long), void (*passes)(long), int in_processes) {
  await = awaits;
  pass = passes;
  pass(0);
  if (!in_processes) return run_all(play, 2);
  if (fork() == 0) _exit(play((void*)1) != NULL);
  play(NULL);
  wait(NULL);
}

static void by_condition(void) { take_turns(await_condition, pass_condition, 0); }
static void by_futex(void) { take_turns(await_futex, pass_futex, 0); }

static void by_semaphore(void) {
  for (int self = 0; self < 2; ++self) sem_init(&shared->turns[self], 1, 0);
  take_turns(await_semaphore, pass_semaphore, 1);
}

static void by_pipe(void) {
  if (pipe(shared->ends[0]) != 0 || pipe(shared->ends[1]) != 0) abort();
  take_turns(await_byte, pass_byte, 1);
}

static void by_socket(void) {
  for (int self = 0; self < 2; ++self) socketpair(AF_UNIX, SOCK_STREAM, 0, shared->ends[self]);
  take_turns(poll_for_byte, pass_byte, 1);
}

// For a shell and for make.

static void filter(void (*work)(double), double seconds) {
  char line[4096];
  while (fgets(line, sizeof line, stdin) != NULL) {
    work(seconds);
    fputs(line, stdout);
  }
}
static void slow_filter(void) { filter(slow, 0.0004); }
static void quick_filter(void) { filter(quick, 0.00005); }
static void only_prepare(void) { prepare(0.2); }
static void only_slow(void) { slow(0.6); }
static void only_quick(void) { quick(0.15); }
static void only_finish(void) { finish(0.2); }

// No wrapper sees this wake.
static void* wake_unseen(void* unused) {
  slow(0.4);
  shared->turn = 1;
  long call = SYS_futex;
  __asm__ volatile("syscall"
                   : "+a"(call)
                   : "D"(&shared->turn), "S"(FUTEX_WAKE), "d"(1)
                   : "rcx", "r11", "memory");
  pause();
  return unused;
}

static void unknown_waker(void) {
  start(wake_unseen, 0);
  await_futex(1);
  finish(0.4);
}

static void* run_slow(void* unused) {
  slow(0.8);
  return unused;
}

// No wrapper sees this join.
static void timed_join(void) {
  pthread_timedjoin_np(start(run_slow, 0), NULL, &(struct timespec){time(NULL) + 60});
}

static void main_leaves(void) {
  start(run_slow, 0);
  pthread_exit(NULL);
}

static void reap(int signal) {
  (void)signal;
  waitpid(-1, NULL, WNOHANG);
}

// As in a shell's $(...): a handler makes a call of its own in the middle of the wait.
static void interrupted_read(void) {
  signal(SIGCHLD, reap);
  if (pipe(shared->ends[0]) != 0) abort();
  if (fork() == 0) {
    slow(0.8);
    kill(getppid(), SIGCHLD);
    usleep(1000);
    pass_byte(0);
    _exit(0);
  }
  await_byte(0);
}

static void* run_for_ever(void* unused) {
  while (!is_over) slow(0.1);
  return unused;
}

static void endless(void) {
  prepare(0.3);
  run_all(run_for_ever, 1);
}

#define SCENE(name) \
  { #name, name }
static const struct {
  const char* name;
  void (*play)(void);
} kScenes[] = {SCENE(fork_and_join), SCENE(told_to_stop),  SCENE(chance_contention),
               SCENE(close_rival),   SCENE(pipeline),      SCENE(convoy),
               SCENE(pool),          SCENE(barriers),      SCENE(by_condition),
               SCENE(by_futex),      SCENE(by_semaphore),  SCENE(by_pipe),
               SCENE(by_socket),     SCENE(slow_filter),   SCENE(quick_filter),
               SCENE(only_prepare),  SCENE(only_slow),     SCENE(only_quick),
               SCENE(only_finish),   SCENE(unknown_waker), SCENE(endless),
               SCENE(timed_join),    SCENE(main_leaves),   SCENE(interrupted_read)};

int main(int argc, char** argv) {
  if (argc > 2) halved = argv[2];
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  for (size_t scene = 0; argc > 1 && scene < sizeof kScenes / sizeof *kScenes; ++scene) {
    if (strcmp(argv[1], kScenes[scene].name) != 0) continue;
    const double began = wall_seconds();
    kScenes[scene].play();
    char text[512];
    int size = snprintf(text, sizeof text, "{\"seconds\": %f", wall_seconds() - began);
    for (int index = 0; index < kMostFunctions; ++index) {
      if (shared->spent[index].name == NULL) continue;
      size += snprintf(text + size, sizeof text - size, ", \"%s\": %f", shared->spent[index].name,
                       (double)shared->spent[index].ns / 1e9);
    }
    fprintf(stderr, "%s}\n", text);
    return 0;
  }
  return 2;
}
