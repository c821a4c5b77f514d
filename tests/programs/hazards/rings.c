// Waits for io_uring's completions. Its operand says how it makes the call: inline, as liburing
// does, or through libc. Each round runs in a new thread, and keeps the kernel busy for so long
// before the wait that ticks fall there.
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "tests/programs/hazards/cases.h"

enum { kEntries = 8, kRounds = 12, kBulk = 4 << 20, kMillisecond = 1000000 };

static int ring, noise;
static struct io_uring_params layout;
static char *queues, *bulk;
static struct io_uring_sqe* requests;

static unsigned* field(unsigned offset) { return (unsigned*)(queues + offset); }

KEPT_APART static long enter(unsigned count, unsigned awaited, unsigned flags, const void* argument,
                             size_t size) {
  flags |= IORING_ENTER_GETEVENTS;
  if (strcmp(operands[0], "libc") == 0) {
    const long result = syscall(SYS_io_uring_enter, ring, count, awaited, flags, argument, size);
    return result < 0 ? -errno : result;
  }
  long result = SYS_io_uring_enter, count_after = count;
  register long fourth __asm__("r10") = flags;
  register const void* fifth __asm__("r8") = argument;
  register size_t sixth __asm__("r9") = size;
  __asm__ volatile("syscall"
                   : "+a"(result), "+S"(count_after), "+r"(fourth), "+r"(fifth), "+r"(sixth)
                   : "D"(ring), "d"(awaited)
                   : "rcx", "r11", "memory");
  const int are_kept =
      count_after == count && fourth == flags && fifth == argument && sixth == size;
  CHECK(are_kept);
  return result;
}

static void request(struct io_uring_sqe entry) {
  const unsigned index = *field(layout.sq_off.tail) % kEntries;
  requests[index] = entry;
  field(layout.sq_off.array)[index] = index;
  __atomic_add_fetch(field(layout.sq_off.tail), 1, __ATOMIC_RELEASE);
}

static void request_bulk(void) {
  request((struct io_uring_sqe){
      .opcode = IORING_OP_READ, .fd = noise, .addr = (uintptr_t)bulk, .len = kBulk});
}

static void request_timeout(const struct __kernel_timespec* time) {
  request((struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)time, .len = 1});
}

static unsigned reap(void) {
  const unsigned tail = __atomic_load_n(field(layout.cq_off.tail), __ATOMIC_ACQUIRE);
  return tail - __atomic_exchange_n(field(layout.cq_off.head), tail, __ATOMIC_RELEASE);
}

static void in_many_threads(void* (*round)(void*)) {
  ring = (int)syscall(SYS_io_uring_setup, kEntries, &layout);
  NEEDS(ring >= 0 && (layout.features & IORING_FEAT_EXT_ARG) != 0);
  const int rights = PROT_READ | PROT_WRITE;
  queues = mmap(NULL, 4096, rights, MAP_SHARED, ring, IORING_OFF_SQ_RING);
  requests = mmap(NULL, 4096, rights, MAP_SHARED, ring, (off_t)IORING_OFF_SQES);
  bulk = mmap(NULL, kBulk, rights, MAP_PRIVATE | MAP_ANON, -1, 0);
  noise = open("/dev/urandom", O_RDONLY);
  for (int turn = 0; turn < kRounds; ++turn) pthread_join(start_thread(round, NULL), NULL);
  work(1);
}

static const struct __kernel_timespec kSoon = {0, 2 * kMillisecond};

static void* wait_for_both(void* unused) {
  sigset_t none;
  sigemptyset(&none);
  for (int turn = 0; turn < 2; ++turn) {
    request_bulk();
    request_timeout(&kSoon);
    CHECK(enter(2, 2, 0, turn == 0 ? NULL : &none, 8) == 2 && reap() == 2);
  }
  return unused;
}

CASE(submits_and_waits) { in_many_threads(wait_for_both); }

static void* wait_too_long(void* unused) {
  sigset_t none;
  sigemptyset(&none);
  const struct __kernel_timespec patience = {0, 15 * kMillisecond};
  const struct io_uring_getevents_arg options = {
      .sigmask = (uintptr_t)&none, .sigmask_sz = 8, .ts = (uintptr_t)&patience};
  request_bulk();
  const double start = wall_seconds() - cpu_seconds();
  CHECK(enter(1, 2, IORING_ENTER_EXT_ARG, &options, sizeof options) == 1);
  CHECK(wall_seconds() - cpu_seconds() - start > 0.012);
  while (reap() == 0) enter(0, 1, 0, NULL, 0);
  return unused;
}

CASE(waits_out_its_time) { in_many_threads(wait_too_long); }

// Nothing but ticks in the short time before it sleeps can end these.
static void* wait_for_nothing(void* unused) {
  const struct __kernel_timespec moment = {0, 1000};
  const struct io_uring_getevents_arg options = {.ts = (uintptr_t)&moment};
  while (cpu_seconds() < 0.015) {
    CHECK(enter(0, 1, IORING_ENTER_EXT_ARG, &options, sizeof options) == -ETIME);
  }
  return unused;
}

CASE(is_never_interrupted) { in_many_threads(wait_for_nothing); }

static volatile int handled;
static void count_signal(int number) { handled += number > 0; }

static void* wait_for_a_signal(void* unused) {
  sigset_t none;
  sigemptyset(&none);
  while (cpu_seconds() < 0.015) {
    handled = 0;
    kill(getpid(), SIGUSR1);
    CHECK(enter(0, 1, 0, &none, 8) == -EINTR && handled == 1);
  }
  return unused;
}

CASE(is_interrupted_by_its_own_signal) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, SIGUSR1);
  sigprocmask(SIG_BLOCK, &one, NULL);
  handle(SIGUSR1, count_signal, 0);
  in_many_threads(wait_for_a_signal);
}
