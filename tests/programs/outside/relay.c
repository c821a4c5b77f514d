// Works for 0.2 s in a function named STAGE, and then runs the next program:
//
//   relay [HOW PROGRAM ...]   HOW is exec, fork, vfork, spawn, or thread for an `exec` from another
//   relay library PATH        works in that library too
//   relay threads COUNT       works for ever in one thread, beside that many idle ones
#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/work.h"

KEPT_APART void STAGE(void) { burn(0.2); }

static void* become(void* words) {
  execv(*(char**)words, words);
  _exit(127);
}

static void* idle(void* unused) {
  pause();
  return unused;
}

static void* work_for_ever(void* unused) {
  for (;;) STAGE();
  return unused;
}

static void crowd(int threads) {
  pthread_t thread;
  for (int count = 0; count < threads; ++count) pthread_create(&thread, NULL, idle, NULL);
  pthread_create(&thread, NULL, work_for_ever, NULL);
  usleep(50000);
  puts("");
  fflush(stdout);
  pause();
}

int main(int count, char** words) {
  const char* how = count > 2 ? words[1] : "";
  char** next = words + 2;
  if (strcmp(how, "threads") == 0) crowd(atoi(*next));
  STAGE();
  pid_t child = 0;
  pthread_t thread;
  if (strcmp(how, "exec") == 0) become(next);
  if (strcmp(how, "fork") == 0 && fork() == 0) become(next);
  // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  if (strcmp(how, "vfork") == 0 && vfork() == 0) become(next);
  if (strcmp(how, "spawn") == 0) posix_spawn(&child, *next, NULL, NULL, next, environ);
  if (strcmp(how, "thread") == 0 && pthread_create(&thread, NULL, become, next) == 0) pause();
#ifdef LOADS
  if (strcmp(how, "library") == 0) ((void (*)(void))dlsym(dlopen(*next, RTLD_NOW), "loaded"))();
#endif
  int status = 0;
  wait(&status);
  return WEXITSTATUS(status);
}
