// Does every awkward thing at once, in an order that its seed decides, and checks the result of
// each. Takes the seed and the paths of two plugins.
#include <dlfcn.h>
#include <poll.h>
#include <spawn.h>
#include <ucontext.h>

#include <array>
#include <csetjmp>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "tests/programs/hazards/cases.h"

namespace {

constexpr int kThreads = 4;
constexpr int kSteps = 45;

int below(uint64_t& seed, int bound) { return static_cast<int>(random_between(&seed, 0, bound)); }

KEPT_APART void descend(int depth, bool throws) {
  const std::string held(40, 'x');
  if (depth > 0) return descend(depth - 1, throws);
  compute(200000);
  if (throws) throw std::runtime_error(held);
}

bool throw_deeply(uint64_t& seed) {
  try {
    descend(below(seed, 300), true);
  } catch (const std::runtime_error& error) {
    return strlen(error.what()) == 40;
  }
  return false;
}

bool use_plugin(uint64_t& seed) {
  void* library = dlopen(operands[1 + below(seed, 2)], RTLD_NOW);
  CHECK(library != nullptr);
  reinterpret_cast<void (*)(double)>(dlsym(library, "run_plugin"))(0.0003);
  return dlclose(library) == 0;
}

bool fork_child(uint64_t& seed) {
  const int status = below(seed, 100);
  const pid_t child = fork();
  if (child == 0) {
    compute(500000);
    if (status % 4 == 0) execl("/bin/true", "true", nullptr);
    _exit(status);
  }
  return status_of(child) == (status % 4 == 0 ? 0 : status << 8);
}

bool spawn_child(uint64_t&) {
  std::array<char*, 2> words{const_cast<char*>("true")};
  pid_t child = 0;
  CHECK(posix_spawn(&child, "/bin/true", nullptr, nullptr, words.data(), environ) == 0);
  return status_of(child) == 0;
}

bool start_and_join(uint64_t& seed) {
  bool result = false;
  std::thread([&] { result = throw_deeply(seed); }).join();
  return result;
}

bool start_and_cancel(uint64_t& seed) {
  const auto idle = [](void*) -> void* {
    for (;; usleep(100)) compute(50000);
  };
  const pthread_t thread = start_thread(idle, nullptr);
  compute(below(seed, 400000));
  return pthread_cancel(thread) == 0 && pthread_join(thread, nullptr) == 0;
}

thread_local sigjmp_buf way_back;
thread_local volatile int handled;

void on_signal(int number) {
  compute(20000);
  if (number == SIGUSR2) siglongjmp(way_back, 1);
  if (number != SIGALRM) handled = handled + 1;
}

bool raise_signals(uint64_t&) {
  handled = 0;
  if (sigsetjmp(way_back, 1) == 0) raise(SIGUSR2);
  raise(SIGUSR1);
  raise(SIGRTMAX - 3);
  __asm__ volatile("int3");
  return handled == 3;
}

bool work_with_signals_blocked(uint64_t& seed) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  descend(below(seed, 2000), false);
  CHECK(poll(nullptr, 0, 1) == 0);
  return pthread_sigmask(SIG_SETMASK, &before, &all) == 0 && sigismember(&all, SIGTRAP) == 1;
}

bool run_fiber(uint64_t&) {
  std::vector<char> stack(64 << 10);
  ucontext_t scheduler;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  fiber.uc_link = &scheduler;
  makecontext(
      &fiber, [] { descend(20, false); }, 0);
  return swapcontext(&scheduler, &fiber) == 0;
}

bool contend(uint64_t& seed) {
  static std::mutex mutex;
  std::size_t size = 0;
  for (int round = 0; round < 200; ++round) {
    const std::lock_guard lock(mutex);
    size += std::string(below(seed, 20000), 'x').size();
  }
  return size > 0;
}

constexpr std::array kActions{
    throw_deeply,  use_plugin, fork_child, spawn_child, start_and_join, start_and_cancel,
    raise_signals, run_fiber,  contend,    use_plugin,  throw_deeply,   work_with_signals_blocked};

}  // namespace

CASE(stress) {
  for (const int number : {SIGALRM, SIGUSR1, SIGUSR2, SIGTRAP, SIGRTMAX - 3}) {
    handle(number, on_signal, SA_RESTART | (number == SIGUSR1 ? SA_ONSTACK : 0));
  }
  fire_every(ITIMER_REAL, 1500);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int index = 0; index < kThreads; ++index) {
    threads.emplace_back([seed = uint64_t(atol(operands[0]) * kThreads + index)]() mutable {
      for (int step = 1; step <= kSteps; ++step) {
        const int action = below(seed, kActions.size());
        if (!kActions.at(action)(seed)) printf("action %d went wrong\n", action);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  fire_every(ITIMER_REAL, 0);
}
