// Makes processes in every way, and changes what they inherit.
#include <fcntl.h>
#include <grp.h>
#include <spawn.h>
#include <sys/syscall.h>

#include "tests/programs/hazards/cases.h"

CASE(child) { work(atof(operands[0])); }

static char* child_command(const char* share) {
  static char command[4096];
  snprintf(command, sizeof command, "'%s' child %s", program, share);
  return command;
}

static void fork_and_work(double share) {
  const pid_t forked = fork();
  if (forked == 0) {
    work(share);
    exit(3);
  }
  CHECK(status_of(forked) == 3 << 8);
}

static void fork_and_exec(const char* share) {
  const pid_t forked = fork();
  if (forked == 0) _exit(execl(program, program, "child", share, NULL));
  CHECK(status_of(forked) == 0);
}

static void* fork_from_thread(void* unused) {
  fork_and_work(0.5);
  return unused;
}

CASE(forks) {
  fork_and_work(0.5);
  pthread_join(start_thread(fork_from_thread, NULL), NULL);
}

CASE(forks_and_execs) { fork_and_exec("1"); }

static void print_signals(void) {
  sigset_t mask;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  printf("blocked %lx, ignored", mask.__val[0]);
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
      printf(" %d", number);
  }
  puts("");
}

// The child runs in its parent's memory, and what it does to its signals must stay its own.
CASE(vforks) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  const pid_t forked = vfork();
  if (forked == 0) {
    for (int number = SIGRTMIN; number < NSIG; ++number) signal(number, SIG_IGN);
    sigprocmask(SIG_UNBLOCK, &all, NULL);
    execl("/no/such/program", "none", NULL);
    _exit(execl(program, program, "child", "0.5", NULL));
  }
  CHECK(status_of(forked) == 0);
  const pid_t failing = vfork();
  if (failing == 0) _exit(1);
  CHECK(status_of(failing) == 1 << 8);
  print_signals();
  work(0.5);
}

CASE(spawns) {
  pid_t spawned = 0;
  char* const words[] = {program, "child", "1", NULL};
  char* const nothing[] = {NULL};
  CHECK(posix_spawnp(&spawned, "no-such-program", NULL, NULL, words, environ) == ENOENT);
  CHECK(posix_spawn(&spawned, program, NULL, NULL, words, nothing) == 0);
  CHECK(status_of(spawned) == 0);
}

CASE(uses_the_shell) {
  CHECK(system(child_command("0.5")) == 0);
  CHECK(pclose(popen(child_command("0.5"), "w")) == 0);
}

CASE(uses_the_shell_after_clearenv) {
  clearenv();
  CHECK(system(child_command("0.5")) == 0);
  clearenv();
  setenv("KEPT", "kept", 1);
  CHECK(pclose(popen(child_command("0.5; echo $KEPT"), "w")) == 0);
}

// Takes the length of the chain, and the last real-time signal to leave pending.
CASE(exec_chain) {
  const int left = atoi(operands[0]);
  sigset_t set;
  if (left == 8) {
    sigfillset(&set);
    sigdelset(&set, SIGTRAP);  // see "What a program can notice" in docs/safety.md
    sigprocmask(SIG_BLOCK, &set, NULL);
    raise(SIGUSR1);
    for (int number = SIGRTMIN; number <= atoi(operands[1]); ++number) raise(number);
  }
  sigpending(&set);
  printf("pending %lx\n", set.__val[0]);
  print_signals();
  if (left == 0) return;
  work(1.0 / 8);
  const char next[] = {(char)('0' + left - 1), 0};
  execl(program, program, "exec_chain", next, NULL);
}

CASE(shows_signals) {
  print_signals();
  work(1);
}

CASE(passes_on_ignored_signals) {
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_IGN);
  execl(program, program, "shows_signals", NULL);
}

CASE(exec_with_no_environment) {
  char* const nothing[] = {NULL};
  execle(program, program, "child", "1", NULL, nothing);
}

CASE(exec_fails) {
  work(0.5);
  CHECK(execl("/no/such/program", "none", NULL) < 0 && errno == ENOENT);
  work(0.5);
}

static volatile int children_ended;
static void count_child(int number) { children_ended += number == SIGCHLD; }

CASE(waits_for_all_children) {
  handle(SIGCHLD, count_child, SA_RESTART);
  CHECK(waitpid(-1, NULL, __WALL | WNOHANG) < 0 && errno == ECHILD);
  fork_and_work(1);
  CHECK(waitpid(-1, NULL, __WALL) < 0 && errno == ECHILD && children_ended == 1);
}

CASE(daemonises) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  if (fork() == 0) {
    CHECK(daemon(0, 0) == 0);
    work(1);
    _exit(0);
  }
  close(ends[1]);
  CHECK(wait(NULL) > 0 && read(ends[0], ends, 1) == 0);
}

CASE(changes_folder) {
  work(0.5);
  CHECK(chdir("/") == 0);
  fork_and_exec("0.5");
}

CASE(drops_privileges) {
  NEEDS(setgroups(0, NULL) == 0 && setgid(65534) == 0 && setuid(65534) == 0);
  work(0.3);
  fork_and_work(0.3);
  fork_and_exec("0.4");
}

#if !__GLIBC_PREREQ(2, 34)
static pid_t _Fork(void) { return (pid_t)syscall(SYS_fork); }
#endif

// These children pass by the handlers of `pthread_atfork`.
CASE(forks_without_libc) {
  for (int round = 0; round < 2; ++round) {
    const pid_t forked = round == 0 ? _Fork() : (pid_t)syscall(SYS_fork);
    if (forked == 0) {
      usleep(1000);
      _exit(execl(program, program, "child", "0.5", NULL));
    }
    CHECK(status_of(forked) == 0);
  }
}

CASE(stops_and_continues) {
  const pid_t forked = fork();
  if (forked == 0) {
    setpgid(0, 0);
    work(0.5);
    raise(SIGSTOP);
    work(0.5);
    _exit(0);
  }
  int status = 0;
  CHECK(waitpid(forked, &status, WUNTRACED) == forked && WIFSTOPPED(status));
  CHECK(kill(-forked, SIGCONT) == 0 && status_of(forked) == 0);
}
