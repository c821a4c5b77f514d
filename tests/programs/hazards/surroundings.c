// Confines itself, runs short of memory, or overwrites what is not its own.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "tests/programs/hazards/cases.h"

CASE(plain) { work(1); }

static void* do_half(void* unused) {
  work(0.5);
  return unused;
}

CASE(with_thread_and_child) {
  pthread_join(start_thread(do_half, NULL), NULL);
  const pid_t child = fork();
  if (child == 0) exit(do_half(NULL) != NULL);
  CHECK(status_of(child) == 0);
}

static void filter_with_flags(unsigned flags, const long* calls, unsigned short count,
                              unsigned listed, unsigned others) {
  struct sock_filter code[32] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
  for (int index = 0; index < count; ++index) {
    code[1 + index] =
        (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, calls[index], count - index, 0);
  }
  code[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET, others);
  code[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET, listed);
  const struct sock_fprog whole = {count + 3, code};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  NEEDS(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &whole) == 0);
}

static void filter(const long* calls, unsigned short count, unsigned listed, unsigned others) {
  filter_with_flags(0, calls, count, listed, others);
}

// Runs its operands, which may be callsift itself, as a container would.
CASE(in_container) {
  const long calls[] = {SYS_perf_event_open, SYS_process_vm_readv, SYS_ptrace};
  filter(calls, 3, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
  execv(operands[0], operands);
}

CASE(forbids_what_we_never_call) {
  const long calls[] = {SYS_perf_event_open, SYS_process_vm_readv, SYS_ptrace};
  filter(calls, 3, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
  with_thread_and_child();
}

CASE(allows_only_its_own_calls) {
  const long calls[] = {SYS_write, SYS_exit_group, SYS_clock_nanosleep};
  work(1);
  filter(calls, 3, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
  compute(30000000);
  usleep(5000);
}

CASE(forbids_sockets) {
  const long calls[] = {SYS_socket};
  work(1);
  filter(calls, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
  const pid_t child = fork();
  if (child == 0) _exit(execl("/bin/echo", "echo", "child", NULL));
  CHECK(status_of(child) == 0 && system("echo shell") == 0);
}

static pthread_barrier_t filter_barrier;

static void* send_and_read_our_signal(void* unused) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  const int signals = signalfd(-1, &all, SFD_NONBLOCK);
  pthread_barrier_wait(&filter_barrier);
  pthread_barrier_wait(&filter_barrier);
  for (int sent = 0; sent < 2; ++sent) CHECK(raise(SIGRTMAX - 3) == 0);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  struct signalfd_siginfo queued[4];
  CHECK(read(signals, queued, sizeof queued) == 2 * sizeof queued[0]);
  return unused;
}

static void forbid_signal_waits_in_another_thread(unsigned verdict) {
  const long calls[] = {SYS_rt_sigtimedwait};
  work(1);
  pthread_barrier_init(&filter_barrier, NULL, 2);
  const pthread_t reader = start_thread(send_and_read_our_signal, NULL);
  pthread_barrier_wait(&filter_barrier);
  filter_with_flags(SECCOMP_FILTER_FLAG_TSYNC, calls, 1, verdict, SECCOMP_RET_ALLOW);
  pthread_barrier_wait(&filter_barrier);
  pthread_join(reader, NULL);
}

CASE(signal_waits_fail) { forbid_signal_waits_in_another_thread(SECCOMP_RET_ERRNO | EPERM); }

CASE(signal_waits_kill) { forbid_signal_waits_in_another_thread(SECCOMP_RET_KILL_PROCESS); }

CASE(strict_seccomp) {
  work(1);
  NEEDS(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
  compute(30000000);
  syscall(SYS_exit, write(1, "strict\n", 7) != 7);
}

static void write_text(const char* path, const char* format, unsigned id) {
  const int file = open(path, O_WRONLY);
  NEEDS(dprintf(file, format, id) > 0 && close(file) == 0);
}

static void enter_namespaces(int kinds) {
  const unsigned user = geteuid();
  const unsigned group = getegid();
  NEEDS(unshare(CLONE_NEWUSER | kinds) == 0);
  write_text("/proc/self/setgroups", "deny", 0);
  write_text("/proc/self/uid_map", "0 %u 1", user);
  write_text("/proc/self/gid_map", "0 %u 1", group);
}

static void run_in_child(const char* name) {
  const pid_t child = fork();
  if (child == 0) _exit(execl(program, program, name, NULL));
  CHECK(status_of(child) == 0);
}

CASE(pid_namespace) {
  enter_namespaces(CLONE_NEWPID);
  run_in_child("with_thread_and_child");
}

// Inside, the first plugin's path names the second.
CASE(mount_namespace) {
  enter_namespaces(CLONE_NEWNS);
  NEEDS(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
  NEEDS(mount(operands[1], operands[0], NULL, MS_BIND, NULL) == 0);
  ((void (*)(double))dlsym(dlopen(operands[0], RTLD_NOW), "run_plugin"))(WORK_SECONDS);
}

CASE(network_namespace) {
  enter_namespaces(CLONE_NEWNET);
  work(1);
  const pid_t child = fork();
  if (child == 0) _exit(0);
  CHECK(status_of(child) == 0);
  execl("/bin/echo", "echo", "alone", NULL);
}

// The usual limit for a user, which a small program fits in. The namespace takes away root's right
// to exceed it.
CASE(locks_its_memory) {
  const struct rlimit usual = {8 << 20, 8 << 20};
  NEEDS(setrlimit(RLIMIT_MEMLOCK, &usual) == 0);
  enter_namespaces(0);
  NEEDS(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
  pthread_attr_t small;
  pthread_t threads[8];
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 64 << 10);
  for (int index = 0; index < 8; ++index) {
    CHECK(pthread_create(&threads[index], &small, index < 2 ? do_half : (void* (*)(void*))sbrk,
                         NULL) == 0);
  }
  CHECK(mmap(NULL, 3 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0) != MAP_FAILED);
  for (int index = 0; index < 8; ++index) pthread_join(threads[index], NULL);
  // Pages that are locked cannot be dropped.
  CHECK(madvise((void*)((uintptr_t)main & -4096), 4096, MADV_DONTNEED) < 0);
}

CASE(lists_locked_sharing) {
  NEEDS(mlockall(MCL_CURRENT) == 0);
  FILE* mappings = fopen("/proc/self/smaps", "r");
  for (char line[512]; fgets(line, sizeof line, mappings) != NULL;) {
    if (strstr(line, "VmFlags:") == line && strstr(line, " sh ") && strstr(line, " lo "))
      puts(line);
  }
  work(1);
}

// From there, the recorder's descriptors cannot be opened.
CASE(locks_its_memory_in_a_namespace) {
  enter_namespaces(0);
  run_in_child("lists_locked_sharing");
}

static void* do_nothing(void* unused) { return unused; }

CASE(no_address_space_left) {
  static _Alignas(4096) char stack[256 << 10];
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, sizeof stack);
  free(*(void* volatile*)&(void*){malloc(1)});
  const struct rlimit none = {0, 0};
  CHECK(setrlimit(RLIMIT_AS, &none) == 0);
  CHECK(pthread_create(&thread, &attributes, do_nothing, NULL) == 0);
  pthread_join(thread, NULL);
  work(1);
}

// Fills every shared mapping with noise, as a wild pointer might.
CASE(scribbles) {
  uint64_t state = atol(operands[0]);
  work(1);
  FILE* maps = fopen("/proc/self/maps", "r");
  for (char line[512]; fgets(line, sizeof line, maps) != NULL;) {
    unsigned char* begin = NULL;
    unsigned char* end = NULL;
    if (strstr(line, " rw-s ") == NULL || sscanf(line, "%p-%p", &begin, &end) != 2) continue;
    while (begin < end) *begin++ = (unsigned char)random_between(&state, 0, 256);
  }
  fclose(maps);
  with_thread_and_child();
}
