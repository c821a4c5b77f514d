// Passes libc's wrappers by, or takes away what every other program keeps.
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "tests/programs/hazards/cases.h"

static void show_mask(int number) {
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  printf("%d: %d %d\n", number, sigismember(&blocked, SIGHUP), sigismember(&blocked, SIGUSR2));
}

static void leave_pending(int number) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, number);
  sigaddset(&blocked, SIGUSR2);
  sigprocmask(SIG_SETMASK, &blocked, NULL);
  raise(number);
}

CASE(handler_has_the_mask_of_the_wait) {
  const unsigned long while_waiting = 1UL << (SIGHUP - 1);
  handle(SIGUSR1, show_mask, SA_ONSTACK);
  leave_pending(SIGUSR1);
  CHECK(syscall(SYS_ppoll, NULL, 0, NULL, &while_waiting, sizeof while_waiting) == -1);
  leave_pending(SIGUSR1);
  CHECK(syscall(SYS_rt_sigsuspend, &while_waiting, sizeof while_waiting) == -1);
  work(1);
}

static volatile sig_atomic_t was_handled;
static void note_signal(int number) { was_handled = number; }

// So many descriptors keep the call in the kernel long enough for ticks to land in it.
CASE(wait_ends_with_its_handler) {
  static struct pollfd many[1000];
  const unsigned long while_waiting = 0;
  handle(SIGUSR1, note_signal, 0);
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
  for (int index = 0; index < 1000; ++index) many[index].fd = STDOUT_FILENO;
  KEEP_DOING({
    was_handled = 0;
    kill(getpid(), SIGUSR1);  // a tick is delivered before what is sent to the whole process
    CHECK(syscall(SYS_ppoll, many, 1000, NULL, &while_waiting, sizeof while_waiting) == -1);
    CHECK(errno == EINTR && was_handled == SIGUSR1);
  });
  work(1);
}

static void unmap_and_exit(void) {
  CHECK(munmap(program - (uintptr_t)program % 4096, 4096) == 0);
  const pid_t child = fork();
  if (child == 0) exit(0);
  CHECK(status_of(child) == 0);
  exit(0);
}

CASE(unmaps_its_arguments) {
  static char stack[1 << 16];
  static ucontext_t elsewhere;
  work(1);
  getcontext(&elsewhere);
  elsewhere.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&elsewhere, unmap_and_exit, 0);
  setcontext(&elsewhere);
}

// Built statically, it is a launcher that cannot be entered.
CASE(works_then_launches) {
  work(0.2);
  execv(operands[0], operands);
}
