// odd_targets CASE [ARGUMENT]: gets into a state, prints the ID to attach to, and stays so.
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void announce(long id) {
  printf("%ld\n", id);
  fflush(stdout);
}

__attribute__((noinline)) static void spin_in_program(long steps) {
  for (volatile long step = 0; step < steps; ++step) continue;
}

static void* rest(void* unused) {
  for (;;) pause();
  return unused;
}

static void* announce_thread(void* unused) {
  announce(syscall(SYS_gettid));
  return rest(unused);
}

static void* outlive(void* first) {
  pthread_join((pthread_t)first, NULL);
  announce(getpid());
  for (;;) spin_in_program(1000000);
}

// Takes all the memory that its user may lock for perf's rings.
static void hoard_rings(void) {
  struct perf_event_attr event = {
      .type = PERF_TYPE_SOFTWARE, .size = sizeof event, .disabled = 1, .exclude_kernel = 1};
  for (long pages = 1024; pages > 0;) {
    const int clock = syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
    if (mmap(NULL, (pages + 1) * 4096, PROT_READ | PROT_WRITE, MAP_SHARED, clock, 0) == MAP_FAILED)
      pages /= 2;
    close(clock);
  }
}

__attribute__((noinline)) static void call_library(const char* path) {
  void (*const spin)(long) = dlsym(dlopen(path, RTLD_NOW), "spin_in_library");
  announce(getpid());
  for (;;) {
    spin(1000000);
    spin_in_program(1000000);
  }
}

int main(int count, char** words) {
  const char* const name = count > 1 ? words[1] : "";
  pthread_t thread;
  if (!strcmp(name, "library")) call_library(words[2]);
  if (!strcmp(name, "brief")) return spin_in_program(3000000), 0;
  if (!strcmp(name, "thread"))
    return pthread_create(&thread, NULL, announce_thread, NULL) || rest(NULL);
  if (!strcmp(name, "first_thread_exits")) {
    pthread_create(&thread, NULL, outlive, (void*)pthread_self());
    pthread_exit(NULL);
  }
  if (!strcmp(name, "zombie")) {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOWAIT);
    announce(child);
    rest(NULL);
  }
  if (!strcmp(name, "not_dumpable")) prctl(PR_SET_DUMPABLE, 0);
  if (!strcmp(name, "hoard_rings")) hoard_rings();
  if (!strcmp(name, "threads")) {
    for (int made = 1; made < atoi(words[2]); ++made) pthread_create(&thread, NULL, rest, NULL);
  }
  announce(getpid());
  rest(NULL);
}
