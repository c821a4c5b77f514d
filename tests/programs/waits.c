// Programs whose waits are known: waits CASE. Each prints, as JSON, what it measured itself.
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/programs/work.h"

pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t news = PTHREAD_COND_INITIALIZER;
pthread_barrier_t meeting;
sem_t tokens;
static sem_t go;
static int channel[2];
static int never_changes;

// Since the thread was born: the seconds in which it could have run, but had no CPU.
static double runnable_seconds(void) {
  char text[100] = "";
  FILE* books = fopen("/proc/thread-self/schedstat", "r");
  if (books == NULL || fgets(text, sizeof text, books) == NULL) abort();
  fclose(books);
  return strtod(strchr(text, ' '), NULL) / 1e9;
}

static double blocked_clock(void) { return wall_seconds() - cpu_seconds() - runnable_seconds(); }

static pthread_t start(void* (*routine)(void*)) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, routine, NULL) != 0) abort();
  return thread;
}

KEPT_APART void long_sleep(void) { usleep(500000); }

KEPT_APART void short_polls(void) {
  for (int round = 0; round < 100; ++round) poll(NULL, 0, 3);
}

KEPT_APART void inline_futex(void) {
  volatile char locals[200] = {0};
  const struct timespec timeout = {0, 100000000 + locals[0]};
  for (int round = 0; round < 8; ++round) {
    register const struct timespec* fourth __asm__("r10") = &timeout;
    long result = SYS_futex;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(&never_changes), "S"(FUTEX_WAIT_PRIVATE), "d"(0), "r"(fourth)
                     : "rcx", "r11", "memory");
  }
}

// Through stdio, which calls the kernel without passing any wrapper.
KEPT_APART void read_line(void) {
  char* line = __builtin_alloca(100 + never_changes);
  if (fgets(line, 100, fdopen(channel[0], "r")) == NULL) abort();
}

static void* write_late(void* unused) {
  usleep(800000);
  return write(channel[1], "\n", 1) == 1 ? unused : NULL;
}

static void reading(void) {
  if (pipe(channel) != 0) abort();
  start(write_late);
  read_line();
}

// In each round, the other thread takes an object, lets this one ask for it, and then keeps it.
enum { kRounds = 12, kHeldUs = 30000 };
static const char* kind;
static sem_t done;
static int is_announced;

static int is(const char* name) { return strcmp(kind, name) == 0; }

KEPT_APART void holding_function(void) {
  if (is("mutex") || is("busy_mutex")) pthread_mutex_lock(&ledger_lock);
  if (is("rwlock")) pthread_rwlock_wrlock(&table_lock);
  sem_post(&go);
  if (is("busy_mutex")) {
    burn(kHeldUs / 1e6);
  } else {
    usleep(kHeldUs);
  }
  if (is("condition")) {
    pthread_mutex_lock(&ledger_lock);
    is_announced = 1;
    pthread_cond_signal(&news);
  }
  if (is("mutex") || is("busy_mutex") || is("condition")) pthread_mutex_unlock(&ledger_lock);
  if (is("rwlock")) pthread_rwlock_unlock(&table_lock);
  if (is("semaphore")) sem_post(&tokens);
  if (is("barrier")) pthread_barrier_wait(&meeting);
}

KEPT_APART void waiting_function(void) {
  if (is("mutex") || is("busy_mutex") || is("condition")) {
    pthread_mutex_lock(&ledger_lock);
    while (is("condition") && !is_announced) pthread_cond_wait(&news, &ledger_lock);
    is_announced = 0;
    pthread_mutex_unlock(&ledger_lock);
  }
  if (is("rwlock")) {
    pthread_rwlock_rdlock(&table_lock);
    pthread_rwlock_unlock(&table_lock);
  }
  if (is("semaphore")) sem_wait(&tokens);
  if (is("barrier")) pthread_barrier_wait(&meeting);
}

static void* holder(void* unused) {
  for (int round = 0; round < kRounds; ++round) {
    holding_function();
    sem_wait(&done);
  }
  return unused;
}

static double contend(void) {
  double blocked = 0;
  pthread_barrier_init(&meeting, NULL, 2);
  const pthread_t thread = start(holder);
  for (int round = 0; round < kRounds; ++round) {
    sem_wait(&go);
    blocked -= blocked_clock();
    waiting_function();
    blocked += blocked_clock();
    sem_post(&done);
  }
  pthread_join(thread, NULL);
  return blocked;
}

KEPT_APART void* ledger_then_stock(void* unused) {
  pthread_mutex_lock(&ledger_lock);
  pthread_barrier_wait(&meeting);
  pthread_mutex_lock(&stock_lock);
  return unused;
}

KEPT_APART void* stock_then_ledger(void* unused) {
  pthread_mutex_lock(&stock_lock);
  pthread_barrier_wait(&meeting);
  pthread_mutex_lock(&ledger_lock);
  return unused;
}

static void deadlock(void) {
  pthread_barrier_init(&meeting, NULL, 3);
  start(ledger_then_stock);
  start(stock_then_ledger);
  pthread_barrier_wait(&meeting);
  usleep(800000);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  kind = argv[1];
  sem_init(&go, 0, 0);
  sem_init(&done, 0, 0);
  sem_init(&tokens, 0, 0);
  void (*const alone)(void) = is("long_sleep")     ? long_sleep
                              : is("short_polls")  ? short_polls
                              : is("inline_futex") ? inline_futex
                              : is("read_line")    ? reading
                              : is("deadlock")     ? deadlock
                                                   : NULL;
  double blocked = -blocked_clock();
  if (alone != NULL) alone();
  blocked = alone != NULL ? blocked + blocked_clock() : contend();
  printf("{\"blocked\": %f}\n", blocked);
  fflush(stdout);
  if (is("deadlock")) raise(SIGKILL);
  return 0;
}
