// Does what could meet, stop or be hurt by a thread's perf clocks.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "tests/programs/hazards/cases.h"

static void* do_an_eighth(void* unused) {
  work(0.125);
  return unused;
}

static void check_next_descriptor(void) {
  const int descriptor = open("/dev/null", O_RDONLY);
  CHECK(descriptor == 3 && close(descriptor) == 0);
}

CASE(opens_files_beside_young_threads) {
  for (int round = 0; round < 8; ++round) {
    const pthread_t thread = start_thread(do_an_eighth, NULL);
    while (pthread_tryjoin_np(thread, NULL) != 0) check_next_descriptor();
  }
}

static void* look_then_work(void* unused) {
  check_next_descriptor();
  work(0.01);
  return unused;
}

CASE(young_threads_open_files) {
  for (int round = 0; round < 100; ++round) pthread_join(start_thread(look_then_work, NULL), NULL);
}

static volatile int is_over;

static void* do_nothing(void* unused) { return unused; }

static void* keep_starting_threads(void* unused) {
  while (!is_over) {
    pthread_join(start_thread(do_nothing, NULL), NULL);
    usleep(800);
  }
  return unused;
}

CASE(forks_while_threads_start) {
  const pthread_t starter = start_thread(keep_starting_threads, NULL);
  for (int round = 0; round < 150; ++round) {
    const pid_t child = fork();
    if (child == 0) _exit(fcntl(3, F_GETFD) >= 0 || fcntl(4, F_GETFD) >= 0);
    CHECK(status_of(child) == 0);
  }
  is_over = 1;
  pthread_join(starter, NULL);
  work(1);
}

CASE(fills_free_numbers_while_threads_start) {
  const pthread_t starter = start_thread(keep_starting_threads, NULL);
  for (const double end = wall_seconds() + 0.1; wall_seconds() < end;) {
    CHECK(dup2(STDOUT_FILENO, 3) == 3 && close(3) == 0);
  }
  is_over = 1;
  pthread_join(starter, NULL);
  work(1);
}

CASE(refuses_ioctl) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ioctl, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENOTTY), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  const struct sock_fprog filter = {4, code};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  NEEDS(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
  for (int round = 0; round < 5; ++round) pthread_join(start_thread(do_nothing, NULL), NULL);
  work(1);
  check_next_descriptor();
}

// A tracer takes its child's first SIGTRAP for the `exec`.
CASE(traces_a_child) {
  const pid_t child = fork();
  if (child == 0) {
    NEEDS(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
    work(1);
    _exit(0);
  }
  int status = status_of(child);
  for (; WIFSTOPPED(status); status = status_of(child)) {
    CHECK(WSTOPSIG(status) != SIGTRAP);
    ptrace(PTRACE_CONT, child, NULL, (long)WSTOPSIG(status));
  }
  if (status != 0) _exit(WEXITSTATUS(status));
}

KEPT_APART static void work_unseen(void) {
  const unsigned long all = ~0UL;
  unsigned long before = 0;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
  burn(0.007);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
}

KEPT_APART static void make_calls(void) {
  char bytes[4096];
  for (const double end = cpu_seconds() + 0.0013; cpu_seconds() < end;) {
    syscall(SYS_getrandom, bytes, sizeof bytes, 0);
  }
}

CASE(blocks_signals_between_calls) {
  for (int round = 0; round < 100; ++round) {
    work_unseen();
    make_calls();
    burn(0.003);
  }
}

CASE(turns_its_perf_events_off) {
  prctl(PR_TASK_PERF_EVENTS_DISABLE);
  work(4);
}

static void block_breakpoints(void) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTRAP);
  sigaddset(&blocked, SIGVTALRM);
  CHECK(sigprocmask(SIG_BLOCK, &blocked, NULL) == 0);
}

CASE(shows_its_signals) {
  sigset_t blocked;
  sigset_t pending;
  CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && sigpending(&pending) == 0);
  printf("%d %d\n", sigismember(&blocked, SIGTRAP) && sigismember(&blocked, SIGVTALRM),
         sigismember(&pending, SIGTRAP) || sigismember(&pending, SIGVTALRM));
}

// Its operand is a static build of this program.
CASE(execs_with_breakpoints_blocked) {
  block_breakpoints();
  CHECK(execl("/no/such/program", "none", NULL) == -1);
  work(1);
  execl(operands[0], operands[0], "shows_its_signals", NULL);
}

CASE(execs_with_a_sample_pending) {
  const unsigned long breakpoints = 1UL << (SIGTRAP - 1) | 1UL << (SIGVTALRM - 1);
  long result = 14;  // rt_sigprocmask, past every wrapper
  work(1);
  register long size __asm__("r10") = sizeof breakpoints;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"((long)SIG_BLOCK), "S"(&breakpoints), "d"(0L), "r"(size)
                   : "rcx", "r11", "memory");
  burn(0.01);
  execl(operands[0], operands[0], "shows_its_signals", NULL);
}

static void* answer(void* pipes) {
  const int* ends = pipes;
  char byte = 0;
  while (read(ends[0], &byte, 1) == 1) CHECK(write(ends[3], &byte, 1) == 1);
  return NULL;
}

CASE(calms_down_after_many_switches) {
  int ends[4];
  CHECK(pipe(ends) == 0 && pipe(ends + 2) == 0);
  const pthread_t partner = start_thread(answer, ends);
  for (int round = 0; round < 5000; ++round) {
    char byte = 0;
    CHECK(write(ends[1], &byte, 1) == 1 && read(ends[2], &byte, 1) == 1);
  }
  close(ends[1]);
  pthread_join(partner, NULL);
  work(1);
}
