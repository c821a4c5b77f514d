// Checks which stack each of its signal handlers runs on, and that nothing else touches an
// alternate one.
#include <execinfo.h>
#include <fenv.h>
#include <poll.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "tests/programs/hazards/cases.h"

enum { kSize = 64 << 10, kPaint = 0x5a, kAutoDisarm = -0x7fffffff - 1 };

static stack_t new_stack(int flags) {
  char* memory = mmap(NULL, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  return (stack_t){.ss_sp = memset(memory, kPaint, kSize), .ss_flags = flags, .ss_size = kSize};
}

static stack_t alternate;

static void set_alternate(int flags) {
  alternate = new_stack(flags);
  NEEDS(sigaltstack(&alternate, NULL) == 0);
}

static int is_in(stack_t stack, const void* address) {
  return (size_t)((const char*)address - (char*)stack.ss_sp) < stack.ss_size;
}
#define RUNS_ON(stack) is_in(stack, __builtin_frame_address(0))

static stack_t present_stack(void) {
  stack_t seen;
  CHECK(sigaltstack(NULL, &seen) == 0);
  return seen;
}

static void handle_with_context(int number, void (*handler)(int, siginfo_t*, void*), int flags) {
  const struct sigaction action = {.sa_sigaction = handler, .sa_flags = flags | SA_SIGINFO};
  CHECK(sigaction(number, &action, NULL) == 0);
}

static void* work_beside_a_painted_stack(void* by_syscall) {
  const stack_t own = new_stack(0);
  CHECK((by_syscall ? syscall(SYS_sigaltstack, &own, NULL) : sigaltstack(&own, NULL)) == 0);
  work(0.25);
  for (int at = 0; at < kSize; ++at) CHECK(((char*)own.ss_sp)[at] == kPaint);
  stack_t seen;
  CHECK(syscall(SYS_sigaltstack, NULL, &seen) == 0 && seen.ss_sp == own.ss_sp);
  CHECK(mprotect(own.ss_sp, kSize, PROT_NONE) == 0);
  work(0.25);
  return NULL;
}

CASE(unused_stack_is_left_alone) {
  pthread_join(start_thread(work_beside_a_painted_stack, &alternate), NULL);
  work_beside_a_painted_stack(NULL);
}

static const char* frame_of_caller;

KEPT_APART static void use_a_megabyte(int number) {
  volatile char room[1 << 20];
  for (size_t at = sizeof room; at > 0; at -= 512) room[at - 1] = (char)number;
  CHECK((size_t)(frame_of_caller - (char*)__builtin_frame_address(0)) < kSize);
  work(0.5);
}

// The second is a signal that the profiler uses too.
CASE(without_an_alternate_stack) {
  frame_of_caller = __builtin_frame_address(0);
  handle(SIGUSR1, use_a_megabyte, SA_ONSTACK);
  raise(SIGUSR1);
  set_alternate(0);
  handle(SIGRTMAX - 3, use_a_megabyte, 0);
  raise(SIGRTMAX - 3);
  CHECK(present_stack().ss_flags == 0);
}

static void print_place(int number, siginfo_t* info, void* opaque) {
  const ucontext_t* context = opaque;
  const char* top = (char*)alternate.ss_sp + alternate.ss_size;
  sigset_t mask;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  printf("%d %d: %td %td %td, stack %d %d, mask %lx, %d\n", number, info->si_signo,
         top - (char*)context, top - (char*)info, top - (char*)context->uc_mcontext.fpregs,
         context->uc_stack.ss_sp == alternate.ss_sp, present_stack().ss_flags, mask.__val[0],
         fegetround() == FE_TONEAREST);
  CHECK(sigaltstack(&alternate, NULL) == -1 && errno == EPERM);
  if (number == SIGUSR1) raise(SIGUSR2);
}

// All that it prints must be as it is bare, to the byte.
CASE(frames_lie_where_the_kernel_puts_them) {
  set_alternate(0);
  handle_with_context(SIGUSR1, print_place, SA_ONSTACK);
  handle_with_context(SIGUSR2, print_place, SA_ONSTACK | SA_NODEFER);
  handle_with_context(SIGTRAP, print_place, SA_ONSTACK);
  fesetround(FE_UPWARD);
  for (int turn = 0; turn < 8; ++turn) {
    alternate.ss_size -= 8;
    CHECK(sigaltstack(&alternate, NULL) == 0);
    raise(SIGUSR1);
    raise(SIGTRAP);
  }
  CHECK(fegetround() == FE_UPWARD);
  sigset_t all, during;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  sigemptyset(&during);
  sigaddset(&during, SIGHUP);
  raise(SIGUSR2);
  register long size __asm__("r8") = 8;
  register sigset_t* mask __asm__("r10") = &during;
  __asm__ volatile("mov %0, %%eax; syscall"
                   :
                   : "i"(SYS_ppoll), "D"(0), "S"(0), "d"(0), "r"(mask), "r"(size)
                   : "rax", "rcx", "r11", "memory");
  work(1);
}

static volatile int storm_count;

static void on_alternate(int number) {
  CHECK(RUNS_ON(alternate));
  storm_count += number > 0;
}

static void anywhere_but_elsewhere(int number) {
  CHECK(RUNS_ON(alternate) ||
        (size_t)(frame_of_caller - (char*)__builtin_frame_address(0)) < kSize * (size_t)number);
}

CASE(signals_arrive_together) {
  frame_of_caller = __builtin_frame_address(0);
  set_alternate(0);
  const int numbers[] = {SIGALRM, SIGUSR1, SIGUSR2};
  timer_t timers[3];
  for (int index = 0; index < 3; ++index) {
    handle(numbers[index], index < 2 ? on_alternate : anywhere_but_elsewhere,
           index < 2 ? SA_ONSTACK : 0);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = numbers[index]};
    const struct itimerspec often = {{0, 300000}, {0, 300000}};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timers[index]) == 0);
    CHECK(timer_settime(timers[index], 0, &often, NULL) == 0);
  }
  work(1);
  for (int index = 0; index < 3; ++index) timer_delete(timers[index]);
  CHECK(storm_count > 0);
}

static sigjmp_buf landing;

static void jump_out(int number) {
  CHECK(RUNS_ON(alternate));
  siglongjmp(landing, number);
}

KEPT_APART static void overflow(volatile char* outer) {
  volatile char room[256];
  room[0] = outer[0];
  if (room[0] == 0) overflow(room);
}

KEPT_APART static void overflow_and_recover(void) {
  if (sigsetjmp(landing, 1) == 0) overflow((char[]){0});
  CHECK(present_stack().ss_flags == 0);
}

// Built with _FORTIFY_SOURCE, which checks a jump to a lower address.
CASE(jumps_down_from_an_overflow) {
  char above_the_landing[kSize];
  alternate = (stack_t){.ss_sp = above_the_landing, .ss_size = kSize};
  CHECK(sigaltstack(&alternate, NULL) == 0);
  handle(SIGSEGV, jump_out, SA_ONSTACK);
  for (int turn = 0; turn < 3; ++turn) overflow_and_recover();
  work(1);
  CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
}

static ucontext_t in_handler, beside;

static void switch_away(int number) {
  CHECK(RUNS_ON(alternate) && present_stack().ss_flags == SS_DISABLE);
  volatile int kept = number;
  swapcontext(&in_handler, &beside);
  CHECK(kept == SIGUSR1);
}

static void off_alternate(int number) { CHECK(!RUNS_ON(alternate) && number > 0); }

static void work_beside(void) {
  raise(SIGUSR2);
  work(1);
}

CASE(switches_out_of_a_disarmed_stack) {
  set_alternate(kAutoDisarm);
  getcontext(&beside);
  beside.uc_stack = new_stack(0);
  beside.uc_link = &in_handler;
  makecontext(&beside, work_beside, 0);
  handle(SIGUSR1, switch_away, SA_ONSTACK);
  handle(SIGUSR2, off_alternate, SA_ONSTACK);
  raise(SIGUSR1);
  CHECK(present_stack().ss_sp == alternate.ss_sp && present_stack().ss_flags == kAutoDisarm);
}

static ucontext_t first_thread, second_thread;

static void yield_to_first_thread(int number) {
  CHECK(swapcontext(&in_handler, &first_thread) == 0 && number == SIGUSR1);
}

static void be_preempted(void) { raise(SIGUSR1); }

// Asks past libc, and so sees a profiler's too.
static void* kernels_alternate_stack(void) {
  stack_t seen = {0};
  long result = SYS_sigaltstack;
  __asm__ volatile("syscall" : "+a"(result) : "D"(0), "S"(&seen) : "rcx", "r11", "memory");
  return seen.ss_sp;
}

static void* resume_the_handler(void* unused) {
  const void* before = kernels_alternate_stack();
  CHECK(swapcontext(&second_thread, &in_handler) == 0 && kernels_alternate_stack() == before);
  work(1.0 / 3);
  return unused;
}

static void move_a_preempted_fiber(void) {
  getcontext(&beside);
  beside.uc_stack = new_stack(0);
  beside.uc_link = &second_thread;
  makecontext(&beside, be_preempted, 0);
  swapcontext(&first_thread, &beside);
  pthread_join(start_thread(resume_the_handler, NULL), NULL);
}

CASE(handler_ends_in_another_thread) {
  handle(SIGUSR1, yield_to_first_thread, SA_ONSTACK);
  move_a_preempted_fiber();
  handle(SIGUSR1, yield_to_first_thread, 0);
  move_a_preempted_fiber();
  void (*const handler)(int) = yield_to_first_thread;
  CHECK(signal(SIGUSR1, handler) == handler);
  move_a_preempted_fiber();
}

static void set_stack_in_handler(int number) { set_alternate(number - SIGUSR1); }

static void set_stack_in_context(int number, siginfo_t* info, void* context) {
  ((ucontext_t*)context)->uc_stack = alternate = new_stack(number - info->si_signo);
}

static void* change_stack_in_handlers(void* unused) {
  handle(SIGUSR1, set_stack_in_handler, SA_ONSTACK);
  raise(SIGUSR1);
  if (unused != NULL) CHECK(present_stack().ss_flags == SS_DISABLE);
  CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
  handle_with_context(SIGUSR1, set_stack_in_context, SA_ONSTACK);
  raise(SIGUSR1);
  CHECK(present_stack().ss_sp == alternate.ss_sp);
  work(0.5);
  CHECK(((char*)alternate.ss_sp)[kSize - 1024] == kPaint);
  return NULL;
}

CASE(return_restores_the_stack) {
  pthread_join(start_thread(change_stack_in_handlers, &alternate), NULL);
  change_stack_in_handlers(NULL);
}

static void trace_and_skip(int number, siginfo_t* info, void* context) {
  greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  void* frames[32];
  printf("signal %d, %d frames\n", number, backtrace(frames, 32));
  CHECK(frames[2] == info->si_addr && RUNS_ON(alternate));
  registers[REG_RIP] += 2;
  registers[REG_RAX] = 42;
}

static void say_cleaned(const int* value) { printf("cleaned up %d\n", *value); }
static void leave_thread(int number) { pthread_exit(number > 0 ? NULL : &alternate); }

static void* end_in_a_handler(void* unused) {
  __attribute__((cleanup(say_cleaned))) const int value = 7;
  set_alternate(0);
  int (*volatile may_unwind)(int) = raise;
  may_unwind(SIGUSR1);
  return unused;
}

// Built with -fexceptions.
CASE(unwinds_through_the_frame) {
  set_alternate(0);
  handle_with_context(SIGILL, trace_and_skip, SA_ONSTACK);
  long result = 0;
  __asm__ volatile("ud2" : "+a"(result) : : "memory");
  CHECK(result == 42);
  handle(SIGUSR1, leave_thread, SA_ONSTACK);
  pthread_join(start_thread(end_in_a_handler, NULL), NULL);
  work(1);
}

static void say_code(int number, siginfo_t* info, void* context) {
  _exit(context != NULL && info->si_code == SI_KERNEL ? number : 1);
}

static int status_after(void (*prepare)(void)) {
  const pid_t child = fork();
  if (child != 0) return status_of(child);
  handle(SIGUSR1, on_alternate, SA_ONSTACK);
  prepare();
  raise(SIGUSR1);
  _exit(0);
}

static void lose_the_stack(void) {
  set_alternate(0);
  mprotect(alternate.ss_sp, kSize, PROT_READ);
}

static void lose_it_and_catch_that(void) {
  lose_the_stack();
  handle_with_context(SIGSEGV, say_code, 0);
}

static void overflow_with_none(void) {
  handle_with_context(SIGSEGV, say_code, SA_ONSTACK);
  overflow((char[]){0});
}

CASE(no_room_for_the_frame) {
  CHECK(WTERMSIG(status_after(lose_the_stack)) == SIGSEGV);
  CHECK(WEXITSTATUS(status_after(lose_it_and_catch_that)) == SIGSEGV);
  CHECK(WTERMSIG(status_after(overflow_with_none)) == SIGSEGV);
  work(1);
}

struct RawAction {
  void (*handler)(int);
  unsigned long flags;
  void (*restorer)(void);
  unsigned long mask;
};

CASE(sees_its_own_handlers) {
  set_alternate(0);
  struct sigaction action = {.sa_handler = on_alternate, .sa_flags = SA_ONSTACK | SA_RESETHAND};
  struct sigaction seen;
  struct RawAction raw;
  sigaddset(&action.sa_mask, SIGHUP);
  CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR1, NULL, &seen) == 0);
  CHECK(seen.sa_handler == on_alternate && seen.sa_mask.__val[0] == 1);
  CHECK(syscall(SYS_rt_sigaction, SIGUSR1, NULL, &raw, 8) == 0);
  CHECK(raw.handler == on_alternate && raw.mask == 1);
  CHECK(syscall(SYS_rt_sigaction, SIGUSR2, &raw, NULL, 8) == 0);
  raise(SIGUSR2);
  CHECK(sigaction(SIGUSR2, NULL, &seen) == 0);
  CHECK(storm_count == 1 && seen.sa_handler == SIG_DFL && seen.sa_mask.__val[0] == 1);
  CHECK(signal(SIGUSR1, SIG_DFL) == on_alternate);
  work(1);
}

// This runs before the constructor of any library.
static void install_early(int count, char** words, char** environment) {
  if (count < 2 || environment == NULL || strcmp(words[1], "installed_before_the_agent") != 0)
    return;
  set_alternate(0);
  handle(SIGUSR1, on_alternate, SA_ONSTACK);
}
__attribute__((section(".preinit_array"), used)) static void (*const early)(int, char**,
                                                                            char**) = install_early;

CASE(installed_before_the_agent) {
  work(1);
  CHECK(((char*)alternate.ss_sp)[kSize - 1024] == kPaint);
  raise(SIGUSR1);
  CHECK(storm_count == 1);
}

static void count_signal(int number) { storm_count += number > 0; }

// Each call takes long enough for ticks to fall in it.
CASE(masked_wait_ends_with_its_handler) {
  static struct pollfd many[1000];
  sigset_t one, none;
  sigemptyset(&none);
  sigemptyset(&one);
  sigaddset(&one, SIGUSR1);
  sigprocmask(SIG_BLOCK, &one, NULL);
  handle(SIGUSR1, count_signal, 0);
  for (int index = 0; index < 1000; ++index) many[index].fd = STDOUT_FILENO;
  KEEP_DOING({
    storm_count = 0;
    kill(getpid(), SIGUSR1);
    long result = 0;
    register long size __asm__("r8") = 8;
    register sigset_t* mask __asm__("r10") = &none;
    __asm__ volatile("mov %1, %%eax; syscall"
                     : "=&a"(result)
                     : "i"(SYS_ppoll), "D"(many), "S"(1000), "d"(0), "r"(mask), "r"(size)
                     : "rcx", "r11", "memory");
    CHECK(result == -EINTR && storm_count == 1);
  });
}

static void hand_back_stack(int number, siginfo_t* info, void* context) {
  CHECK(info->si_signo == number);
  CHECK(sigaltstack(&((ucontext_t*)context)->uc_stack, NULL) == 0);
}

CASE(hands_back_the_stack_of_its_context) {
  static char room[1 << 16];
  CHECK(sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL) == 0);
  const struct sigaction action = {.sa_sigaction = hand_back_stack, .sa_flags = SA_SIGINFO};
  CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
  raise(SIGUSR1);
  stack_t seen;
  CHECK(sigaltstack(NULL, &seen) == 0 && seen.ss_sp == room);
  CHECK(ssignal(SIGUSR1, SIG_DFL) == action.sa_handler);
  work(1);
}
