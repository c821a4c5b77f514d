// Blocks, waits for, resets and handles signals, among them those that a profiler uses.
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "tests/programs/hazards/cases.h"

static volatile int handled[NSIG];
static void count(int number) { ++handled[number]; }

static sigset_t block_all(void) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  return all;
}

static void print_mask(void) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  printf("%lx\n", mask.__val[0]);
}

static int can_be_caught(int number) {
  return number != SIGKILL && number != SIGSTOP && (number < 32 || number >= SIGRTMIN);
}

static void* blocked_worker(void* unused) {
  print_mask();
  block_all();
  work(0.25);
  print_mask();
  return unused;
}

CASE(blocks_all) {
  pthread_join(start_thread(blocked_worker, NULL), NULL);
  block_all();
  pthread_join(start_thread(blocked_worker, NULL), NULL);
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
#if __GLIBC_PREREQ(2, 32)
  sigset_t none;
  sigemptyset(&none);
  pthread_attr_setsigmask_np(&attributes, &none);
#endif
  CHECK(pthread_create(&thread, &attributes, blocked_worker, NULL) == 0);
  pthread_join(thread, NULL);
  blocked_worker(NULL);
}

CASE(waits_for_all) {
  const sigset_t all = block_all();
  const struct timespec no_time = {0, 0};
  for (int number = 1; number < NSIG; ++number) {
    work(1.0 / 64);
    CHECK(sigtimedwait(&all, NULL, &no_time) < 0);
    int taken = 0;
    if (!can_be_caught(number)) continue;
    CHECK(kill(getpid(), number) == 0 && sigwait(&all, &taken) == 0 && taken == number);
  }
}

CASE(reads_all_from_signalfd) {
  const sigset_t all = block_all();
  const int signals = signalfd(-1, &all, SFD_NONBLOCK);
  for (int number = 1; number < NSIG; ++number) {
    work(1.0 / 64);
    struct signalfd_siginfo info;
    CHECK(read(signals, &info, sizeof info) < 0);
    // See "What a program can notice" in docs/safety.md.
    if (!can_be_caught(number) || number == SIGTRAP) continue;
    CHECK(kill(getpid(), number) == 0 && read(signals, &info, sizeof info) == sizeof info);
    CHECK((int)info.ssi_signo == number);
  }
}

// Sends our signal so often that a tick falls between its arrival and the pause of the timer.
CASE(reads_only_what_it_sent) {
  const sigset_t all = block_all();
  const int signals = signalfd(-1, &all, SFD_NONBLOCK);
  for (const double end = cpu_seconds() + WORK_SECONDS; cpu_seconds() < end;) {
    for (int round = 0; round < 100; ++round) {
      struct signalfd_siginfo info[2];
      const union sigval value = {.sival_int = round};
      CHECK(sigqueue(getpid(), SIGRTMAX - 3, value) == 0);
      CHECK(read(signals, info, sizeof info) == sizeof info[0] && info[0].ssi_int == round);
      block_all();
    }
  }
  for (int sent = 0; sent < 3; ++sent) CHECK(raise(SIGRTMAX - 3) == 0);
  block_all();
  struct signalfd_siginfo queued[4];
  CHECK(read(signals, queued, sizeof queued) == 3 * sizeof queued[0]);
  block_all();
  work(1);
}

static sigset_t hold_our_signal_in_the_kernel(void) {
  static char zeros[1 << 22];
  const int source = open("/dev/zero", O_RDONLY);
  const sigset_t all = block_all();
  CHECK(raise(SIGRTMAX - 3) == 0);
  KEEP_DOING(CHECK(read(source, zeros, sizeof zeros) > 0));
  return all;
}

CASE(holds_our_signal_over_system_calls) {
  const sigset_t all = hold_our_signal_in_the_kernel();
  int taken = 0;
  CHECK(sigwait(&all, &taken) == 0);
  work(1);
}

CASE(holds_our_signal_and_works_later) {
  hold_our_signal_in_the_kernel();
  sleep(2);
  work(1);
}

static void* queue_two_for_itself(void* unused) {
  const sigset_t all = block_all();
  const union sigval value = {0};
  int taken = 0;
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, 8);
  CHECK(raise(SIGRTMAX - 3) == 0 && pthread_sigqueue(pthread_self(), SIGRTMAX - 3, value) == 0);
  block_all();
  usleep(10000);
  CHECK(sigwait(&all, &taken) == 0 && sigwait(&all, &taken) == 0);
  return unused;
}

// Either would end the program if it reached the main thread.
CASE(queued_signals_stay_with_their_thread) {
  pthread_join(start_thread(queue_two_for_itself, NULL), NULL);
  work(1);
}

static volatile int has_spawned;
static volatile unsigned mask_changes;

static void* queue_our_signal(void* unused) {
  const sigset_t all = block_all();
  const int signals = signalfd(-1, &all, SFD_NONBLOCK);
  while (!has_spawned) {
    for (int sent = 0; sent < 200; ++sent) raise(SIGRTMAX - 3);
    for (int call = 0; call < 20; ++call, ++mask_changes) block_all();
    struct signalfd_siginfo queued[200];
    (void)!read(signals, queued, sizeof queued);
  }
  return unused;
}

// For the child to inherit it, the signal is really ignored for a moment, which empties its queue.
CASE(spawns_while_an_ignored_signal_queues) {
  signal(SIGRTMAX - 3, SIG_IGN);
  const pthread_t sender = start_thread(queue_our_signal, NULL);
  char* const words[] = {program, NULL};
  for (int round = 0; round < 20; ++round) {
    pid_t child = 0;
    usleep(2000);
    CHECK(posix_spawn(&child, program, NULL, NULL, words, environ) == 0);
    status_of(child);
    for (const unsigned before = mask_changes; mask_changes == before;) usleep(1000);
  }
  has_spawned = 1;
  pthread_join(sender, NULL);
  work(1);
}

CASE(resets_every_handler) {
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_IGN);
  work(0.3);
  for (int number = 1; number < NSIG; ++number) {
    if (can_be_caught(number)) CHECK(signal(number, SIG_DFL) == SIG_IGN);
  }
  work(0.3);
  const unsigned long by_default[4] = {0};
  for (int number = 1; number < NSIG; ++number) {
    unsigned long before[4] = {1};
    if (!can_be_caught(number)) continue;
    CHECK(syscall(SYS_rt_sigaction, number, by_default, before, 8) == 0 && before[0] == 0);
  }
  work(0.4);
}

CASE(blocks_all_by_syscall) {
  const unsigned long all = ~0UL;
  unsigned long seen = 0;
  CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, 8) == 0);
  work(1);
  CHECK(syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &all, &seen, 8) == 0);
  printf("%lx\n", seen);
}

CASE(handles_every_signal) {
  for (int number = 1; number < NSIG; ++number) {
    if (can_be_caught(number)) handle(number, count, 0);
  }
  work(1);
  for (int number = 1; number < NSIG; ++number) {
    if (can_be_caught(number)) CHECK(raise(number) == 0 && handled[number] == 1);
  }
}

static void print_action(int number) {
  struct sigaction action;
  CHECK(sigaction(number, NULL, &action) == 0);
  printf("%d: %x %d %lx\n", number, action.sa_flags, action.sa_restorer != NULL,
         action.sa_mask.__val[0]);
}

// libc adds a restorer, and the kernel drops the signals that cannot be blocked.
CASE(reads_its_actions_back) {
  struct sigaction action = {.sa_handler = count, .sa_flags = SA_ONSTACK};
  sigfillset(&action.sa_mask);
  const unsigned long raw[4] = {(unsigned long)SIG_IGN, 0, 0, ~0UL};
  for (int number = 1; number < NSIG; ++number) {
    if (!can_be_caught(number)) continue;
    CHECK(sigaction(number, &action, NULL) == 0);
    print_action(number);
    CHECK(syscall(SYS_rt_sigaction, number, raw, NULL, 8) == 0);
    print_action(number);
    CHECK(signal(number, count) == SIG_IGN);
    print_action(number);
    CHECK(sysv_signal(number, count) == count);
    print_action(number);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    CHECK(sigignore(number) == 0);
#pragma GCC diagnostic pop
    print_action(number);
  }
  work(1);
}

CASE(own_sigprof) {
  handle(SIGPROF, count, SA_RESTART);
  handle(SIGVTALRM, count, SA_RESTART);
  fire_every(ITIMER_PROF, 10000);
  fire_every(ITIMER_VIRTUAL, 10000);
  work(1);
  CHECK(handled[SIGPROF] > 0 && handled[SIGVTALRM] > 0 && handled[SIGPROF] < 100);
}

static sigset_t only(int number) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  return set;
}

// As threads in user space do, with a timer that preempts them.
CASE(contexts_carry_its_mask) {
  const sigset_t timer = only(SIGVTALRM);
  sigset_t all;
  sigfillset(&all);
  handle(SIGVTALRM, count, SA_RESTART);
  for (int round = 0; round < 2; ++round) {
    const sigset_t* blocked = round == 0 ? &timer : &all;
    static sigjmp_buf open;
    static sigjmp_buf closed;
    handled[SIGVTALRM] = 0;
    if (sigsetjmp(open, 1) == 0) {
      sigprocmask(SIG_BLOCK, blocked, NULL);
      if (sigsetjmp(closed, 1) == 0) siglongjmp(open, 1);
      work(0.25);
      CHECK(raise(SIGVTALRM) == 0 && handled[SIGVTALRM] == 1);
      sigprocmask(SIG_UNBLOCK, blocked, NULL);
      CHECK(handled[SIGVTALRM] == 2);
    } else {
      CHECK(raise(SIGVTALRM) == 0 && handled[SIGVTALRM] == 1);
      work(0.25);
      siglongjmp(closed, 1);
    }
  }
}

CASE(critical_sections_hold_its_timer) {
  enum { kRounds = 80 };
  const sigset_t timer = only(SIGVTALRM);
  handle(SIGVTALRM, count, SA_RESTART);
  for (int round = 0; round < kRounds; ++round) {
    sigprocmask(SIG_BLOCK, &timer, NULL);
    work(1.0 / kRounds);
    CHECK(pthread_kill(pthread_self(), SIGVTALRM) == 0 && handled[SIGVTALRM] == round);
    sigprocmask(SIG_UNBLOCK, &timer, NULL);
    CHECK(handled[SIGVTALRM] == round + 1);
  }
}

static void work_and_wait_unmasked(int unused) {
  (void)unused;
  const struct timespec moment = {0, 1000000};
  struct epoll_event event;
  sigset_t none;
  sigemptyset(&none);
  work(1.0 / 9);
  CHECK(ppoll(NULL, 0, &moment, &none) == 0);
  work(1.0 / 9);
  CHECK(pselect(0, NULL, NULL, NULL, &moment, &none) == 0);
  work(1.0 / 9);
  CHECK(epoll_pwait(epoll_create1(0), &event, 1, 1, &none) == 0);
}

// Nobody sends it a signal during a wait, so none may fail.
CASE(waits_open_what_it_blocked) {
  handle(SIGVTALRM, work_and_wait_unmasked, 0);
  CHECK(raise(SIGVTALRM) == 0);
  const unsigned long all = ~0UL;
  CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, 8) == 0);
  work_and_wait_unmasked(0);
  CHECK(syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &all, NULL, 8) == 0);
  const sigset_t timer = only(SIGVTALRM);
  sigprocmask(SIG_BLOCK, &timer, NULL);
  work_and_wait_unmasked(0);
}

CASE(blocks_all_but_a_few) {
  const int few[] = {SIGTRAP, SIGVTALRM, SIGRTMAX - 3};
  sigset_t others;
  sigfillset(&others);
  for (int index = 0; index < 3; ++index) sigdelset(&others, few[index]);
  sigprocmask(SIG_SETMASK, &others, NULL);
  for (int index = 0; index < 3; ++index) {
    handle(few[index], count, 0);
    CHECK(raise(few[index]) == 0 && handled[few[index]] == 1);
  }
  print_mask();
  work(1);
}

static void raise_every_other(int own) {
  for (int number = 1; number < NSIG; ++number) {
    if (can_be_caught(number) && number != own) CHECK(raise(number) == 0 && handled[number] == 0);
  }
}

CASE(handler_holds_every_signal) {
  for (int number = 1; number < NSIG; ++number) {
    if (can_be_caught(number)) handle(number, count, 0);
  }
  struct sigaction action = {.sa_handler = raise_every_other};
  sigfillset(&action.sa_mask);
  CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
  for (int number = 1; number < NSIG; ++number) printf("%d", handled[number]);
  work(1);
}

CASE(holds_signals_by_sigset) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  for (int number = 1; number < NSIG; ++number) {
    if (!can_be_caught(number)) continue;
    CHECK(sigset(number, count) != SIG_HOLD && sigset(number, SIG_HOLD) == count);
    CHECK(raise(number) == 0 && handled[number] == 0);
    CHECK(sigset(number, count) == SIG_HOLD && handled[number] == 1);
  }
#pragma GCC diagnostic pop
  work(1);
}

CASE(own_sigtrap) {
  handle(SIGTRAP, count, 0);
  for (int round = 0; round < 200; ++round) {
    work(1.0 / 200);
    __asm__ volatile("int3");
    raise(SIGTRAP);
  }
  printf("%d traps\n", handled[SIGTRAP]);
}

KEPT_APART static void work_in_handler(int number) { work(number > 0 ? 0.5 : 0); }

CASE(works_in_a_handler) {
  struct sigaction action = {.sa_handler = work_in_handler};
  sigfillset(&action.sa_mask);
  sigaction(SIGUSR1, &action, NULL);
  raise(SIGUSR1);
  sigaction(SIGUSR1, NULL, &action);
  printf("%lx\n", action.sa_mask.__val[0]);
  sigset_t all_but_one = block_all();
  sigdelset(&all_but_one, SIGUSR1);
  raise(SIGUSR1);
  sigsuspend(&all_but_one);
  print_mask();
}

static sigjmp_buf way_back;
static void jump_back(int number) {
  block_all();
  siglongjmp(way_back, number);
}

CASE(jumps_out_of_handlers) {
  handle(SIGSEGV, jump_back, SA_ONSTACK);
  handle(SIGTRAP, jump_back, 0);
  for (volatile int round = 0; round < 100; ++round) {
    if (sigsetjmp(way_back, 1) == 0) raise(round % 2 ? SIGSEGV : SIGTRAP);
    work(0.01);
  }
  print_mask();
}

// Each return from `sigsuspend` means that a handler has run.
CASE(suspends) {
  sigset_t none;
  sigemptyset(&none);
  block_all();
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    const struct itimerspec soon = {{0, 0}, {0, 200000}};
    timer_t timer;
    handle(number, count, 0);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &soon, NULL);
    sigsuspend(&none);
    CHECK(handled[number] == 1 && timer_delete(timer) == 0);
  }
  handle(SIGALRM, count, 0);
  fire_every(ITIMER_REAL, 50);
  KEEP_DOING({
    const int before = handled[SIGALRM];
    sigsuspend(&none);
    CHECK(handled[SIGALRM] == before + 1);
  });
  fire_every(ITIMER_REAL, 0);
}

static pthread_barrier_t barrier;
static void* stand_by(void* unused) {
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  return unused;
}

// The limit counts all of a user's signals, so a user namespace gives it a count of its own.
CASE(few_pending_signals) {
  enum { kLimit = 16, kThreads = 2 * kLimit };
  NEEDS(unshare(CLONE_NEWUSER) == 0);
  const struct rlimit few = {kLimit, kLimit};
  CHECK(setrlimit(RLIMIT_SIGPENDING, &few) == 0);
  block_all();
  pthread_t threads[kThreads];
  pthread_barrier_init(&barrier, NULL, kThreads + 1);
  for (int index = 0; index < kThreads; ++index) threads[index] = start_thread(stand_by, NULL);
  pthread_barrier_wait(&barrier);
  for (int sent = 0; sent < kLimit / 2; ++sent) {
    CHECK(sigqueue(getpid(), SIGRTMIN, (union sigval){0}) == 0);
  }
  work(1);
  pthread_barrier_wait(&barrier);
  for (int index = 0; index < kThreads; ++index) pthread_join(threads[index], NULL);
}

CASE(no_pending_signals) {
  const struct rlimit none = {0, 0};
  CHECK(setrlimit(RLIMIT_SIGPENDING, &none) == 0);
  work(1);
  pthread_join(start_thread(blocked_worker, NULL), NULL);
}
