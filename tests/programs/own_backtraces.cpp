// Spins at the end of many different call paths, through the C and C++ libraries, a signal handler
// and a thread. Prints what glibc's `backtrace` sees on each: the callers, innermost first.
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "tests/programs/work.h"

namespace {

std::uint64_t seed = 7;
thread_local int steps_left = 0;

void step();

extern "C" KEPT_APART void spin_at_end() {
  std::array<void*, 1000> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  for (int index = 1; index < depth; ++index) {
    dl_find_object object{};
    _dl_find_object(frames[index], &object);
    const auto address = reinterpret_cast<std::uintptr_t>(frames[index]);
    std::printf("%lx ", address - object.dlfo_link_map->l_addr);
  }
  std::puts("");
  compute(4'000'000);
}

KEPT_APART void with_alloca() {
  void* room = __builtin_alloca(static_cast<std::size_t>(random_between(&seed, 1, 3000)));
  step();
  asm volatile("" : : "r"(room) : "memory");
}

KEPT_APART void realigned() {
  alignas(256) std::array<char, 10> aligned{};
  void* room = __builtin_alloca(16 + seed % 64);
  step();
  asm volatile("" : : "r"(&aligned), "r"(room) : "memory");
}

KEPT_APART void through_qsort() {
  std::array<int, 2> pair{};
  std::qsort(pair.data(), 2, sizeof(int), [](const void*, const void*) { return step(), 0; });
}

KEPT_APART void through_once() {
  std::once_flag flag;
  std::call_once(flag, step);
}

KEPT_APART void while_unwinding() {
  struct Guard {
    ~Guard() { step(); }
  };
  try {
    const Guard guard;
    throw 0;
  } catch (int) {
  }
}

KEPT_APART void through_signal() { std::raise(SIGUSR1); }

KEPT_APART void step() {
  constexpr std::array kWays{with_alloca,     realigned,      through_qsort, through_once,
                             while_unwinding, through_signal, step,          step};
  if (steps_left-- == 0) return spin_at_end();
  kWays.at(static_cast<std::size_t>(random_between(&seed, 0, kWays.size())))();
}

void take_paths() {
  for (int path = 0; path < 100; ++path) {
    steps_left = path % 25;
    step();
  }
}

}  // namespace

int main() {
  struct sigaction action {};
  action.sa_handler = [](int) { step(); };
  action.sa_flags = SA_NODEFER;
  sigaction(SIGUSR1, &action, nullptr);
  take_paths();
  std::thread(take_paths).join();
}
