// Puts its own thread or process into the modes that the kernel and the processor offer.
#include <asm/prctl.h>
#include <fenv.h>
#include <setjmp.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <x86intrin.h>

#include "tests/programs/hazards/cases.h"

enum { kTrapFlag = 1 << 8, kDirectionFlag = 1 << 10, kAlignmentFlag = 1 << 18 };
enum { kSteps = 100 * 1000 * 1000, kStackSize = 256 << 10 };

int arch_prctl(int operation, unsigned long argument);

KEPT_APART static void flip_flags(unsigned long flags) { __writeeflags(__readeflags() ^ flags); }
KEPT_APART static unsigned long read_flags(void) { return __readeflags(); }

// Reads no clock, and touches no memory.
KEPT_APART static void spin(void) { compute(kSteps); }

static volatile int handled;
static void count_signal(int number) { handled += number > 0; }

// Calls that the profiler wraps, and that themselves work in every mode.
static void make_wrapped_calls(void) {
  static const stack_t none = {.ss_flags = SS_DISABLE};
  static const struct timespec moment = {0, 2000000};
  for (int turn = 0; turn < 5; ++turn) nanosleep(&moment, NULL);
  sigaltstack(&none, NULL);
  syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), SIGUSR1);
  execv("/no/such/program", (char*[]){"x", NULL});
}

CASE(checks_alignment) {
  handle(SIGUSR1, count_signal, SA_ONSTACK);
  flip_flags(kAlignmentFlag);
  spin();
  make_wrapped_calls();
  const unsigned long flags = read_flags();
  flip_flags(kAlignmentFlag);
  CHECK((flags & kAlignmentFlag) != 0 && handled == 1);
}

CASE(steps_singly) {
  handle(SIGUSR1, count_signal, SA_ONSTACK);
  handle(SIGTRAP, count_signal, 0);
  flip_flags(kTrapFlag);
  compute(1000);
  flip_flags(kTrapFlag);
  printf("%d steps\n", handled);
  flip_flags(kTrapFlag);
  sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  usleep(2000);
  flip_flags(kTrapFlag);
  spin();
}

CASE(copies_backwards) {
  flip_flags(kDirectionFlag);
  spin();
  const unsigned long flags = read_flags();
  flip_flags(kDirectionFlag);
  CHECK((flags & kDirectionFlag) != 0);
}

CASE(traps_on_inexact_results) {
  handle(SIGUSR1, count_signal, SA_ONSTACK);
  feclearexcept(FE_ALL_EXCEPT);
  make_wrapped_calls();
  CHECK(fetestexcept(FE_ALL_EXCEPT) == 0);
  feenableexcept(FE_ALL_EXCEPT);
  spin();
  make_wrapped_calls();
}

static sigjmp_buf landing;
static void jump_out(int number) { siglongjmp(landing, number); }

static void* spin_without_a_counter(void* unused) {
  spin();
  make_wrapped_calls();
  return unused;
}

CASE(forbids_the_counter) {
  handle(SIGUSR1, count_signal, 0);
  NEEDS((operands[0] != NULL ? syscall(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV)
                             : prctl(PR_SET_TSC, PR_TSC_SIGSEGV)) == 0);
  spin_without_a_counter(NULL);
  pthread_join(start_thread(spin_without_a_counter, NULL), NULL);
  const pid_t child = fork();
  if (child == 0) _exit(spin_without_a_counter(NULL) != NULL);
  CHECK(status_of(child) == 0);
  handle(SIGSEGV, jump_out, 0);
  if (sigsetjmp(landing, 1) == 0) printf("the counter is at %llu\n", __rdtsc());
}

static pthread_barrier_t mode_is_set;

// Only ticks sample this.
static void* stay_in_kernel(void* unused) {
  char noise[1 << 16];
  KEEP_DOING(CHECK(getrandom(noise, sizeof noise, 0) > 0));
  return unused;
}

KEPT_APART static void* in_kernel_before(void* unused) {
  pthread_barrier_wait(&mode_is_set);
  pthread_barrier_wait(&mode_is_set);
  CHECK(stay_in_kernel(unused) == NULL);
  return unused;
}

KEPT_APART static void* in_kernel_after(void* unused) {
  CHECK(stay_in_kernel(unused) == NULL);
  return unused;
}

CASE(chooses_the_numbers_of_its_timers) {
  enum { kRestoreTimerNumbers = 77 };
  pthread_barrier_init(&mode_is_set, NULL, 2);
  const pthread_t older = start_thread(in_kernel_before, NULL);
  pthread_barrier_wait(&mode_is_set);
  NEEDS(prctl(kRestoreTimerNumbers, 1L, 0L, 0L, 0L) == 0);
  const pthread_t newer = start_thread(in_kernel_after, NULL);
  for (int wanted = 0; wanted < 8; ++wanted) {
    int number = wanted;
    CHECK(syscall(SYS_timer_create, CLOCK_MONOTONIC, NULL, &number) == 0 && number == wanted);
  }
  pthread_barrier_wait(&mode_is_set);
  pthread_join(older, NULL);
  pthread_join(newer, NULL);
  for (int number = 0; number < 8; ++number) CHECK(syscall(SYS_timer_delete, number) == 0);
}

CASE(forbids_cpuid) {
  NEEDS(arch_prctl(ARCH_SET_CPUID, 0) == 0);
  spin();
}

CASE(moves_its_thread_pointer) {
  unsigned long usual = 0;
  handle(SIGUSR1, count_signal, SA_ONSTACK);
  const long process = getpid();
  CHECK(arch_prctl(ARCH_GET_FS, (unsigned long)&usual) == 0);
  syscall(SYS_arch_prctl, ARCH_SET_FS, 4096);
  spin();
  syscall(SYS_tgkill, process, process, SIGUSR1);
  unsigned long moved = 0;
  arch_prctl(ARCH_GET_FS, (unsigned long)&moved);
  arch_prctl(ARCH_SET_FS, usual);
  CHECK(moved == 4096 && handled == 1);
}

CASE(writes_its_thread_pointer) {
  NEEDS((getauxval(AT_HWCAP2) & 2) != 0);
  unsigned long usual = 0, moved = 0;
  __asm__ volatile("rdfsbase %0; wrfsbase %1" : "=&r"(usual) : "r"(0L) : "memory");
  spin();
  __asm__ volatile("rdfsbase %0; wrfsbase %1" : "=&r"(moved) : "r"(usual) : "memory");
  CHECK(moved == 0);
}

static void* spin_on_a_keyed_stack(void* stack) {
  const int key = pkey_alloc(0, 0);
  NEEDS(key > 0 && pkey_mprotect(stack, kStackSize / 2, PROT_READ | PROT_WRITE, key) == 0);
  // The upper half has the thread's own variables, which keep the default key.
  volatile char* upper = __builtin_alloca(kStackSize / 2);
  upper[0] = 0;
  spin();
  CHECK(pkey_get(key) == 0);
  return NULL;
}

CASE(protects_its_stack_by_a_key) {
  void* stack = mmap(NULL, kStackSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, kStackSize);
  CHECK(pthread_create(&thread, &attributes, spin_on_a_keyed_stack, stack) == 0);
  pthread_join(thread, NULL);
}

KEPT_APART static void spin_below_a_hole(char* page) {
  volatile char* clearance = __builtin_alloca(8192);
  clearance[0] = 0;
  CHECK(mprotect(page, 4096, PROT_NONE) == 0);
  spin();
  CHECK(mprotect(page, 4096, PROT_READ | PROT_WRITE) == 0);
}

KEPT_APART static void hide_own_frame(void) {
  volatile char* clearance = __builtin_alloca(8192);
  clearance[0] = 0;
  spin_below_a_hole((char*)((uintptr_t)__builtin_frame_address(0) & ~(uintptr_t)4095));
}

// As a collector may, to learn when old frames are used again.
CASE(protects_outer_frames) { hide_own_frame(); }

static volatile char selector;
static char dispatch_stack[kStackSize];

static void emulate_call(int number, siginfo_t* info, void* context) {
  selector = SYSCALL_DISPATCH_FILTER_ALLOW;
  CHECK((size_t)((char*)context - dispatch_stack) < sizeof dispatch_stack);
  printf("signal %d for call %d\n", number, info->si_syscall);
  ((ucontext_t*)context)->uc_mcontext.gregs[REG_RAX] = 42;
}

CASE(dispatches_its_own_calls) {
  spin();
  const struct sigaction action = {.sa_sigaction = emulate_call,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK};
  CHECK(sigaltstack(&(stack_t){.ss_sp = dispatch_stack, .ss_size = kStackSize}, NULL) == 0);
  CHECK(sigaction(SIGSYS, &action, NULL) == 0);
  NEEDS(prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &selector) == 0);
  selector = SYSCALL_DISPATCH_FILTER_BLOCK;
  compute(kSteps);
  CHECK(getppid() == 42);
}

// Each is inherited by the new program, which must still be entered.
CASE(hardens_itself) {
  enum { kSetMdwe = 65 };
  if (operands[0] != NULL) return spin();
  prctl(kSetMdwe, 1, 0, 0, 0);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  prctl(PR_SET_TIMERSLACK, 1000000, 0, 0, 0);
  prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
  compute(kSteps);
  execl(program, program, "hardens_itself", "again", NULL);
  CHECK(0);
}
