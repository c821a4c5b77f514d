// Known CPU time and waits inside regions, outside them, and while sampling is paused.
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "include/callsift.h"
#include "tests/programs/work.h"

KEPT_APART static void outside(void) { burn(0.15); }
KEPT_APART static void in_outer(void) { burn(0.15); }
KEPT_APART static void in_inner(void) { burn(0.15); }
KEPT_APART static void nap_inside(void) { usleep(200000); }
KEPT_APART static void nap_outside(void) { usleep(100000); }
KEPT_APART static void kept(void) { burn(0.2); }

KEPT_APART static void* unwanted(void* unused) {
  CALLSIFT_SCOPE("while paused");
  burn(0.2);
  return unused;
}

static void nested(void) {
  outside();
  CALLSIFT_BEGIN("outer");
  in_outer();
  CALLSIFT_BEGIN("inner");
  in_inner();
  nap_inside();
  CALLSIFT_END("inner");
  CALLSIFT_END("outer");
  nap_outside();
}

static void paused(void) {
  pthread_t thread;
  kept();
  CALLSIFT_PAUSE();
  if (fork() == 0) _exit(unwanted(NULL) != NULL);
  pthread_create(&thread, NULL, unwanted, NULL);
  unwanted(NULL);
  pthread_join(thread, NULL);
  wait(NULL);
  usleep(1000000);
  CALLSIFT_RESUME();
  kept();
  nap_outside();
}

int main(int count, char** words) {
  if (count != 2) return 2;
  if (strcmp(words[1], "nested") == 0) nested();
  if (strcmp(words[1], "paused") == 0) paused();
  return 0;
}
