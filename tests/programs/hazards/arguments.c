// Gives the calls that the profiler wraps bad pointers, and very large arguments.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "tests/programs/hazards/cases.h"

#define SHOW(call)                                                  \
  do {                                                              \
    errno = 0;                                                      \
    const long result = (call);                                     \
    printf("%s: %ld, %d\n", #call, result, result < 0 ? errno : 0); \
  } while (0)

static char* no_words[] = {"true", NULL};

// The byte before it can be read.
static void* edge_of_memory(void) {
  char* pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  CHECK(mprotect(pages + 4096, 4096, PROT_NONE) == 0);
  return (char*)memset(pages, 'x', 4096) + 4096;
}

CASE(bad_pointers_to_exec) {
  void* bad = edge_of_memory();
  char* endless = (char*)bad - 5;
  char* with_bad_entry[] = {"A=1", endless, NULL};
  char** endless_list = (char**)edge_of_memory() - 1;
  *endless_list = "A=1";
  pid_t child;
  SHOW(execve(bad, no_words, environ));
  SHOW(execv(endless, no_words));
  SHOW(execl(endless, "true", NULL));
  SHOW(execve("/bin/true", bad, environ));
  SHOW(execve("/bin/true", no_words, bad));
  SHOW(execve("/bin/true", no_words, with_bad_entry));
  SHOW(execve("/bin/true", no_words, endless_list));
  SHOW(execvpe("true", no_words, bad));
  SHOW(fexecve(open("/bin/true", O_RDONLY), no_words, with_bad_entry));
  SHOW(execveat(open("/bin", O_RDONLY), bad, no_words, environ, 0));
  SHOW(posix_spawn(&child, bad, NULL, NULL, no_words, environ));
  SHOW(posix_spawn(&child, "/bin/true", NULL, NULL, no_words, bad));
  SHOW(posix_spawnp(&child, "true", NULL, NULL, no_words, with_bad_entry));
  work(1);
}

CASE(bad_pointers_to_signal_calls) {
  void* bad = edge_of_memory();
  const struct timespec no_wait = {0, 0};
  const struct sock_fprog bad_filter = {1, bad};
  unsigned long action[4] = {0};
  sigset_t all;
  sigfillset(&all);
  SHOW(sigsuspend(bad));
  SHOW(sigaltstack(bad, NULL));
  SHOW(sigaltstack(NULL, bad));
  SHOW(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, bad));
  SHOW(sigaltstack(&(stack_t){.ss_sp = action, .ss_size = 8}, NULL));
  SHOW(sigaltstack(&(stack_t){.ss_flags = 77}, NULL));
  SHOW(signalfd(-1, bad, 0));
  SHOW(sigprocmask(SIG_BLOCK, &all, bad));
  SHOW(pthread_sigmask(SIG_BLOCK, NULL, bad));
  SHOW(sigtimedwait(bad, NULL, &no_wait));
  raise(SIGUSR1);
  SHOW(sigtimedwait(&all, bad, &no_wait));
  for (int number = SIGRTMAX - 4; number <= SIGRTMAX + 1; ++number) {
    SHOW(syscall(SYS_rt_sigaction, number, bad, NULL, 8));
    SHOW(syscall(SYS_rt_sigaction, number, NULL, bad, 8));
    SHOW(syscall(SYS_rt_sigaction, number, action, action, 16));
  }
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  SHOW(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, bad));
  SHOW(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &bad_filter));
  work(1);
}

enum { kVariables = 20000, kRounds = 4 };
static char* many_variables[kVariables + 1];

static long pages_mapped(void) {
  char text[64] = {0};
  const int file = open("/proc/self/statm", O_RDONLY);
  CHECK(read(file, text, sizeof text - 1) > 0 && close(file) == 0);
  return atol(text);
}

static void* start_children(void* unused) {
  char* words[] = {program, "works_a_little", NULL};
  long pages = 0;
  for (int round = 0; round < kRounds; ++round) {
    pid_t child = 0;
    CHECK(posix_spawn(&child, program, NULL, NULL, words, many_variables) == 0);
    CHECK(status_of(child) == 0);
    child = vfork();  // NOLINT(bugprone-unsafe-functions)
    if (child == 0) _exit(execve(program, words, many_variables));
    CHECK(status_of(child) == 0);
    if (round == 0) pages = pages_mapped();
  }
  CHECK((pages_mapped() - pages) * 4096 < (long)sizeof many_variables);
  return unused;
}

CASE(works_a_little) { work(0.5 / kRounds); }

CASE(large_environment_from_a_small_stack) {
  for (int index = 0; index < kVariables; ++index) many_variables[index] = "A=1";
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 32 << 10);
  CHECK(pthread_create(&thread, &attributes, start_children, NULL) == 0);
  pthread_join(thread, NULL);
}

// Prints the longest variable that fits, as `xargs` might find it.
CASE(environment_at_the_limit) {
  static char variable[128 << 10];
  CHECK(setrlimit(RLIMIT_STACK, &(struct rlimit){512 << 10, 512 << 10}) == 0);
  memset(variable, 'x', sizeof variable - 1);
  size_t fits = 0;
  for (size_t step = sizeof variable / 2; step > 0; step /= 2) {
    char* environment[] = {variable + sizeof variable - 1 - fits - step, NULL};
    pid_t child = 0;
    if (posix_spawn(&child, "/bin/true", NULL, NULL, no_words, environment) != 0) continue;
    CHECK(status_of(child) == 0);
    fits += step;
  }
  printf("%zu bytes\n", fits);
  work(1);
}
