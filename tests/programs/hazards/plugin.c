// A library to load. NAME names its working function, and FRAME sizes that function's frame, so
// that two builds differ in their unwind rules at the same addresses.
#include <pthread.h>

#include "tests/programs/work.h"

#ifndef NAME
#define NAME first_plugin
#define FRAME 256
#endif

KEPT_APART static void NAME(double seconds) {
  volatile char room[FRAME];
  room[0] = 0;
  burn(seconds + room[0]);
}

void run_plugin(double seconds) { NAME(seconds); }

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
