// Expects system calls and descriptors to behave as they do when nobody is watching.
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "tests/programs/hazards/cases.h"

CASE(never_interrupted) {
  const int poller = epoll_create1(0);
  const struct timespec moment = {0, 20000};
  struct epoll_event event;
  for (int round = 0; round < 400; ++round) {
    work(1.0 / 400);
    CHECK(poll(NULL, 0, round % 16 == 0) == 0);
    CHECK(epoll_wait(poller, &event, 1, round % 16 == 8) == 0);
    CHECK(nanosleep(&moment, NULL) == 0);
  }
}

CASE(large_read) {
  enum { kSize = 16 << 20 };
  char* buffer = malloc(kSize);
  const int zeros = open("/dev/zero", O_RDONLY);
  KEEP_DOING(CHECK(read(zeros, buffer, kSize) == kSize));
  free(buffer);
}

CASE(keeps_errno) {
  errno = EDOM;
  work(1);
  CHECK(errno == EDOM);
}

static volatile int restarts;

static void count_restarts(int number, siginfo_t* info, void* context) {
  const greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  (void)number, (void)info;
  // `syscall` leaves its return address in rcx, and a restart steps back over the instruction.
  if (registers[REG_RCX] == registers[REG_RIP] + 2) ++restarts;
}

// A tick that falls in a call is delivered together with the signal that ends the call.
CASE(own_signal_interrupts) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  const struct sigaction action = {.sa_sigaction = count_restarts, .sa_flags = SA_SIGINFO};
  sigaction(SIGALRM, &action, NULL);
  fire_every(ITIMER_REAL, 50);
  KEEP_DOING({
    long result = SYS_read;
    __asm__ volatile("xor %%ecx, %%ecx; syscall; mov $0, %%ecx"
                     : "+a"(result)
                     : "D"(ends[0]), "S"(ends), "d"(1)
                     : "rcx", "r11", "memory");
    CHECK(result == -EINTR);
  });
  fire_every(ITIMER_REAL, 0);
  printf("%d restarts\n", restarts);
}

static long sleeps_so_far(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

static volatile long sleeps_before_wait;
static volatile int has_ended_the_wait;

// Keeps coming until it has woken the thread. The next would come only if the wait went on.
static void wake(int number, siginfo_t* info, void* context) {
  const int restarts_before = restarts;
  count_restarts(number, info, context);
  CHECK(!has_ended_the_wait);
  const greg_t result = ((ucontext_t*)context)->uc_mcontext.gregs[REG_RAX];
  has_ended_the_wait =
      (result == -EINTR || restarts != restarts_before) && sleeps_so_far() > sleeps_before_wait;
  has_ended_the_wait ? alarm(5) : ualarm(100, 0);
}

// The signal that ends each wait is open outside it too, and a raw call blocks all others.
CASE(own_signal_ends_masked_waits) {
  const struct sigaction action = {.sa_sigaction = wake, .sa_flags = SA_SIGINFO};
  const unsigned long others = ~(1UL << (SIGALRM - 1));
  sigset_t none;
  sigemptyset(&none);
  sigaction(SIGALRM, &action, NULL);
  CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &others, NULL, 8) == 0);
  KEEP_DOING({
    has_ended_the_wait = 0;
    sleeps_before_wait = sleeps_so_far();
    ualarm(100, 0);
    strcmp(operands[0], "ppoll") == 0 ? ppoll(NULL, 0, NULL, &none) : sigsuspend(&none);
    ualarm(0, 0);
  });
}

static int count_descriptors(void) {
  int count = 0;
  for (int number = 0; number < 1024; ++number) count += fcntl(number, F_GETFD) >= 0;
  return count;
}

CASE(next_descriptor_is_3) {
  CHECK(open("/dev/null", O_RDONLY) == 3);
  work(0.5);
  CHECK(open("/dev/null", O_RDONLY) == 4);
  const pid_t child = fork();
  if (child == 0) work(0.5);
  CHECK(count_descriptors() == 5);
  if (child == 0) _exit(0);
  CHECK(status_of(child) == 0);
}

CASE(reuses_descriptors) {
#if __GLIBC_PREREQ(2, 34)
  closefrom(3);
#else
  for (long number = sysconf(_SC_OPEN_MAX); number >= 3; --number) close((int)number);
#endif
  for (int number = 3; number < 40; ++number) CHECK(syscall(SYS_memfd_create, "own", 0) == number);
  work(1);
  for (int number = 3; number < 40; ++number) {
    struct stat status;
    CHECK(fstat(number, &status) == 0 && status.st_size == 0 && close(number) == 0);
  }
}

CASE(closes_standard_descriptors) {
  const int output = dup(1);
  for (int number = 0; number < 3; ++number) close(number);
  const pid_t child = fork();
  work(0.5);
  const int count = count_descriptors();
  if (child == 0) _exit(count != 1);
  dup2(output, 1);
  CHECK(count == 1 && status_of(child) == 0);
}

CASE(writer) {
  close(1);
  work(1);
  char byte = 0;
  _exit(read(0, &byte, 1) != 0);
}

// The writer lives on until the reader has seen the end of its output.
CASE(reader_sees_the_end) {
  int from[2];
  int to[2];
  CHECK(pipe2(from, O_CLOEXEC) == 0 && pipe2(to, O_CLOEXEC) == 0);
  const pid_t child = fork();
  if (child == 0) {
    dup2(to[0], 0);
    dup2(from[1], 1);
    _exit(execl(program, program, "writer", NULL));
  }
  close(from[1]);
  char byte = 0;
  CHECK(read(from[0], &byte, 1) == 0);
  close(to[1]);
  CHECK(status_of(child) == 0);
}

CASE(no_descriptor_left) {
  const struct rlimit few = {3, 3};
  CHECK(setrlimit(RLIMIT_NOFILE, &few) == 0);
  const pid_t child = fork();
  if (child == 0) _exit(0);
  work(1);
  CHECK(status_of(child) == 0);
}

CASE(just_works) { work(1); }

CASE(two_descriptors_left) {
  CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){5, 5}) == 0);
  execl(program, program, "just_works", NULL);
}

// As a program that was linked before glibc 2.3.2 does. Its condition is one pointer long.
int old_wait(void*, pthread_mutex_t*);
int old_signal(void*);
int old_spawn(pid_t*, const char*, void*, void*, char* const*, char* const*);
__asm__(".symver old_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver old_signal, pthread_cond_signal@GLIBC_2.2.5");
__asm__(".symver old_spawn, posix_spawn@GLIBC_2.2.5");

static void* old_condition[8];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int is_ready;

static void* work_then_signal(void* unused) {
  work(1);
  pthread_mutex_lock(&mutex);
  is_ready = 1;
  old_signal(old_condition);
  pthread_mutex_unlock(&mutex);
  return unused;
}

CASE(old_symbol_versions) {
  pthread_mutex_lock(&mutex);
  const pthread_t other = start_thread(work_then_signal, NULL);
  while (!is_ready) old_wait(old_condition, &mutex);
  pthread_mutex_unlock(&mutex);
  pthread_join(other, NULL);
  for (int word = 1; word < 8; ++word) CHECK(old_condition[word] == NULL);

  // Only the old version hands a script without `#!` to the shell.
  const int script = open("script", O_WRONLY | O_CREAT, 0755);
  CHECK(write(script, "echo script\n", 12) == 12 && close(script) == 0);
  char* const words[] = {"script", NULL};
  pid_t child = 0;
  CHECK(posix_spawn(&child, "./script", NULL, NULL, words, environ) == ENOEXEC);
  CHECK(old_spawn(&child, "./script", NULL, NULL, words, environ) == 0 && status_of(child) == 0);
}
