// Locks that are harder to pin on a holder. In each case `waiting_function` waits for what
// `holding_function` holds.
//
//   crowded CASE HOLD_US ROUNDS
//
// `fresh`: a new mutex for every round. `asleep`, `busy` and `rwlock`: a lock in shared memory, and
// the waiter in another process.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/work.h"

static struct {
  sem_t taken, passed;
  pthread_rwlock_t table;
  pthread_mutex_t mutexes[10000];
} * shared;
static const char* chosen;
static int hold_us, rounds;

static int is(const char* name) { return strcmp(chosen, name) == 0; }
static pthread_mutex_t* mutex_of(int round) { return &shared->mutexes[is("fresh") ? round : 0]; }

KEPT_APART void waiting_function(pthread_mutex_t* mutex) {
  is("rwlock") ? pthread_rwlock_rdlock(&shared->table) : pthread_mutex_lock(mutex);
  is("rwlock") ? pthread_rwlock_unlock(&shared->table) : pthread_mutex_unlock(mutex);
}

KEPT_APART void holding_function(pthread_mutex_t* mutex) {
  is("rwlock") ? pthread_rwlock_wrlock(&shared->table) : pthread_mutex_lock(mutex);
  sem_post(&shared->taken);
  is("busy") ? burn(hold_us / 1e6) : (void)usleep(hold_us);
  is("rwlock") ? pthread_rwlock_unlock(&shared->table) : pthread_mutex_unlock(mutex);
}

KEPT_APART void innocent_function(void) { burn(hold_us / 1e6); }

static void* follow(void* unused) {
  for (int round = 0; round < rounds; ++round) {
    sem_wait(&shared->taken);
    waiting_function(mutex_of(round));
    sem_post(&shared->passed);
  }
  return unused;
}

int main(int count, char** words) {
  rounds = count == 4 ? atoi(words[3]) : 0;
  if (rounds <= 0 || rounds > 10000) return 2;
  chosen = words[1];
  hold_us = atoi(words[2]);
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  sem_init(&shared->taken, 1, 0);
  sem_init(&shared->passed, 1, 0);
  pthread_mutexattr_t of_mutex;
  pthread_mutexattr_init(&of_mutex);
  pthread_mutexattr_setpshared(&of_mutex, PTHREAD_PROCESS_SHARED);
  for (int round = 0; round < rounds; ++round) pthread_mutex_init(mutex_of(round), &of_mutex);
  pthread_rwlockattr_t of_table;
  pthread_rwlockattr_init(&of_table);
  pthread_rwlockattr_setpshared(&of_table, PTHREAD_PROCESS_SHARED);
  pthread_rwlock_init(&shared->table, &of_table);

  pthread_t thread;
  if (is("fresh")) {
    pthread_create(&thread, NULL, follow, NULL);
  } else if (fork() == 0) {
    exit(follow(NULL) != NULL);
  }
  for (int round = 0; round < rounds; ++round) {
    holding_function(mutex_of(round));
    sem_wait(&shared->passed);
    if (is("busy")) innocent_function();
  }
  return is("fresh") ? pthread_join(thread, NULL) : wait(NULL) < 0;
}
