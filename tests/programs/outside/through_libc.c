// through_libc [wait]: works, or waits, on call paths that lead through libc. The name of each of
// its functions begins with `own_`, and each has one caller.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define OWN static __attribute__((noipa))
#define FOR_A_WHILE for (double end = cpu_seconds() + 0.25; cpu_seconds() < end;)

static volatile unsigned long sink;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int ends[2];

static inline __attribute__((always_inline, artificial)) double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

OWN int own_compare(const void* left, const void* right) {
  return *(const int*)left - *(const int*)right;
}

OWN void own_sort(void) {
  int numbers[2000];
  FOR_A_WHILE {
    for (int i = 0; i < 2000; ++i) numbers[i] = rand() % 9999;
    qsort(numbers, 2000, sizeof *numbers, own_compare);
  }
}

OWN void own_allocate(void) {
  static char source[4096];
  FOR_A_WHILE for (size_t size = 1; size < sizeof source; size += 7) {
    void* volatile block = malloc(size);
    memcpy(block, source, size);
    free(block);
  }
}

OWN void own_print(void) {
  char text[200];
  FOR_A_WHILE for (int i = 0; i < 200; ++i) {
    snprintf(text, sizeof text, "%d %g %s %x", i, i / 7.0, "word", i);
    double number;
    sink += sscanf(text, "%*d %lf", &number) + strtod(text, NULL);
  }
}

OWN void own_lock(void) {
  FOR_A_WHILE for (int i = 0; i < 20000; ++i) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
  }
}

OWN void own_handler(int number) { FOR_A_WHILE for (int i = 0; i < 99999; ++i) sink += number; }

OWN void own_raise(void) {
  signal(SIGUSR1, own_handler);
  raise(SIGUSR1);
}

OWN void own_destructor(void* value) {
  FOR_A_WHILE for (int i = 0; i < 99999; ++i) sink += value != NULL;
}

OWN void* own_thread(void* unused) {
  pthread_key_t key;
  pthread_key_create(&key, own_destructor);
  pthread_setspecific(key, &mutex);
  own_lock();
  return unused;
}

OWN void own_at_exit(void) { FOR_A_WHILE for (int i = 0; i < 99999; ++i) sink += 2; }

OWN void* own_wait_for_lock(void* unused) {
  pthread_mutex_lock(&mutex);
  return unused;
}

OWN void* own_read(void* unused) {
  char byte;
  sink += read(ends[0], &byte, 1);
  return unused;
}

OWN void own_sleep(void) { usleep(600000); }

int main(int count, char** words) {
  pthread_t threads[2];
  if (count > 1 && strcmp(words[1], "wait") == 0) {
    if (pipe(ends) != 0) return 1;
    pthread_mutex_lock(&mutex);
    pthread_create(&threads[0], NULL, own_wait_for_lock, NULL);
    pthread_create(&threads[1], NULL, own_read, NULL);
    own_sleep();
    pthread_mutex_unlock(&mutex);
    close(ends[1]);
    return pthread_join(threads[0], NULL) | pthread_join(threads[1], NULL);
  }
  atexit(own_at_exit);
  own_sort();
  own_allocate();
  own_print();
  own_raise();
  pthread_create(&threads[0], NULL, own_thread, NULL);
  return pthread_join(threads[0], NULL);
}
