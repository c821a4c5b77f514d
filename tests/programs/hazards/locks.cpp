// Is sampled while it holds the locks that a profiler might want. Takes a plugin's path.
#include <dlfcn.h>
#include <link.h>
#include <semaphore.h>

#include <array>
#include <stdexcept>

#include "tests/programs/hazards/cases.h"

template <class Step>
INLINED void in_two_threads(Step step) {
  const auto repeat = [](void* argument) -> void* {
    for (const double end = cpu_seconds() + WORK_SECONDS / 2; cpu_seconds() < end;) {
      (*static_cast<Step*>(argument))();
    }
    return nullptr;
  };
  const pthread_t other = start_thread(repeat, &step);
  repeat(&step);
  pthread_join(other, nullptr);
}

KEPT_APART static void allocate() {
  std::array<void* volatile, 500> blocks;
  for (std::size_t index = 0; index < blocks.size(); ++index) blocks[index] = malloc(index * 9 + 1);
  for (void* block : blocks) free(block);
}

CASE(in_malloc) { in_two_threads(allocate); }

KEPT_APART static void load_and_unload() {
  void* library = dlopen(operands[0], RTLD_NOW);
  CHECK(library != nullptr && dlclose(library) == 0);
}

CASE(in_dlopen) { in_two_threads(load_and_unload); }

KEPT_APART static void throw_from(int depth) {
  if (depth == 0) throw std::runtime_error("thrown");
  throw_from(depth - 1);
}

KEPT_APART static void throw_and_catch() {
  for (int round = 0; round < 20; ++round) {
    try {
      throw_from(round);
      CHECK(false);
    } catch (const std::runtime_error&) {
    }
  }
}

CASE(in_throw) { in_two_threads(throw_and_catch); }

static volatile bool forking = true;

CASE(in_fork) {
  const auto disturb = [](void*) -> void* {
    while (forking) allocate();
    return nullptr;
  };
  const pthread_t other = start_thread(disturb, nullptr);
  for (int round = 0; round < 16; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      allocate();
      work(1.0 / 16);
      _exit(0);
    }
    if (round == 8) forking = false;
    CHECK(status_of(child) == 0);
  }
  pthread_join(other, nullptr);
}

static sem_t parked, released;

CASE(beside_dl_iterate_phdr) {
  sem_init(&parked, 0, 0);
  sem_init(&released, 0, 0);
  const auto park = [](void*) -> void* {
    dl_iterate_phdr([](dl_phdr_info*, std::size_t,
                       void*) { return sem_post(&parked) + sem_wait(&released) + 1; },
                    nullptr);
    return nullptr;
  };
  const pthread_t other = start_thread(park, nullptr);
  sem_wait(&parked);
  work(1);
  sem_post(&released);
  pthread_join(other, nullptr);
}

// What follows unwinds through the wrappers of calls that wait.

struct Cleanup {
  const char* name;
  ~Cleanup() { printf("left %s\n", name); }
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

static void* wait_for_ever(void* call) {
  const Cleanup cleanup{static_cast<const char*>(call)};
  std::array<int, 2> ends{};
  sigset_t signals;
  sigfillset(&signals);
  int taken = 0;
  CHECK(pipe(ends.data()) == 0);
  if (strcmp(cleanup.name, "read") == 0) CHECK(read(ends[0], &taken, 1) == 0);
  if (strcmp(cleanup.name, "sigwait") == 0) sigwait(&signals, &taken);
  if (strcmp(cleanup.name, "sigsuspend") == 0) sigsuspend(&signals);
  if (strcmp(cleanup.name, "sem_wait") == 0) sem_wait(&parked);
  pthread_mutex_lock(&mutex);
  for (;;) pthread_cond_wait(&condition, &mutex);
}

static void* work_until_cancelled(void*) {
  work(0.5);
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
  sem_post(&released);
  for (;;) compute(1000);
}

static void cancel(pthread_t thread) {
  void* result = nullptr;
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
  CHECK(result == PTHREAD_CANCELED);
}

CASE(cancelled) {
  sem_init(&parked, 0, 0);
  sem_init(&released, 0, 0);
  for (const char* call : {"read", "sigwait", "sigsuspend", "sem_wait", "pthread_cond_wait"}) {
    const pthread_t thread = start_thread(wait_for_ever, const_cast<char*>(call));
    work(0.1);
    cancel(thread);
  }
  const pthread_t thread = start_thread(work_until_cancelled, nullptr);
  sem_wait(&released);
  cancel(thread);
}

// A handler that throws out of a call that waits.
CASE(throws_through_a_wait) {
  std::array<int, 2> ends{};
  CHECK(pipe(ends.data()) == 0);
  static volatile bool is_waiting = false;
  const auto interrupt = [](int, siginfo_t*, void* context) {
    const bool in_call = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RAX] == -EINTR;
    if (!is_waiting || !in_call) return;
    is_waiting = false;
    throw std::runtime_error("too slow");
  };
  struct sigaction action {};
  action.sa_sigaction = interrupt;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  sigaction(SIGALRM, &action, nullptr);
  fire_every(ITIMER_REAL, 2000);
  for (int round = 0; round < 10; ++round) {
    try {
      is_waiting = true;
      for (char byte = 0;;) CHECK(read(ends[0], &byte, 1) < 0);
    } catch (const std::runtime_error&) {
      work(0.1);
    }
  }
  fire_every(ITIMER_REAL, 0);
}
