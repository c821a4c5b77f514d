// A library to load. NAME names its working function, and FRAME sizes that function's frame, so
// that two builds differ in their unwind rules at the same addresses.
#include <pthread.h>

#include "tests/programs/work.h"

#ifndef NAME
#define NAME first_plugin
#define FRAME 256
#endif

#ifdef OWN_SECTION
__attribute__((section(".late")))
#endif
KEPT_APART static void
NAME(double seconds) {
  volatile char room[FRAME];
  room[0] = 0;
  burn(seconds + room[0]);
}

void run_plugin(double seconds) { NAME(seconds); }

void call_back(void (*function)(void)) { function(); }

#ifdef ASKS_FOR_THREADS
#pragma weak pthread_create
#pragma weak pthread_once

static void do_nothing(void) {}

__attribute__((constructor)) static void use_threads_if_there_are_any(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  void* volatile create = (void*)pthread_create;
  if (create != NULL) pthread_once(&once, do_nothing);
}
#endif

#ifdef EARLY_THREAD
pthread_t early_thread;

static void* run_early(void* unused) {
  NAME(EARLY_THREAD);
  return unused;
}

__attribute__((constructor)) static void start_early(void) {
  pthread_create(&early_thread, NULL, run_early, NULL);
}
#endif
