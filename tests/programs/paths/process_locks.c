// One process keeps a lock for 0.4 s of work while another wants it: process_locks KIND. Each opens
// the lock for itself, so it lies at another address in each. Prints the holder's ID.
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/work.h"

struct Shared {
  pthread_mutex_t mutex;
  sem_t semaphore;
};

static const char* kind;
static struct Shared* shared;
static int file, set;

static int is(const char* name) { return strcmp(kind, name) == 0; }

static void open_lock(void) {
  file = open("the.lock", O_RDWR | O_CREAT, 0600);
  if (ftruncate(file, sizeof *shared) != 0) abort();
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

INLINED void change(int takes) {
  struct flock whole = {.l_type = takes ? F_WRLCK : F_UNLCK};
  if (is("mutex")) (takes ? pthread_mutex_lock : pthread_mutex_unlock)(&shared->mutex);
  if (is("semaphore")) (takes ? sem_wait : sem_post)(&shared->semaphore);
  if (is("sysv")) semop(set, &(struct sembuf){0, takes ? -1 : 1, 0}, 1);
  if (is("flock")) flock(file, takes ? LOCK_EX : LOCK_UN);
  if (is("fcntl")) fcntl(file, F_SETLKW, &whole);
  if (is("until_exit") && takes) flock(file, LOCK_EX);
}

KEPT_APART void keep(int told) {
  change(1);
  if (write(told, "", 1) != 1) abort();
  burn(0.4);
  change(0);
}

KEPT_APART void want(void) {
  change(1);
  change(0);
}

int main(int argc, char** argv) {
  int ends[2];
  if (argc < 2 || pipe(ends) != 0) return 2;
  kind = argv[1];
  open_lock();
  pthread_mutexattr_t between_processes;
  pthread_mutexattr_init(&between_processes);
  pthread_mutexattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
  pthread_mutex_init(&shared->mutex, &between_processes);
  sem_init(&shared->semaphore, 1, 1);
  set = semget(IPC_PRIVATE, 1, 0600);
  semctl(set, 0, SETVAL, 1);
  const pid_t holder = fork();
  if (holder == 0) {
    open_lock();
    keep(ends[1]);
    _exit(0);
  }
  char byte;
  if (read(ends[0], &byte, 1) == 1) want();
  burn(0.1);
  wait(NULL);
  semctl(set, 0, IPC_RMID);
  printf("%d\n", holder);
  return 0;
}
