// Prints, for each depth, the nanoseconds for each frame of: a walk that remembers nothing but
// rules, a walk whose outer frames are unchanged, and libunwind's own `unw_backtrace`.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

#include "tests/unit/unwinder/this_stack.hpp"

namespace {

using namespace callsift::unwinder;

constexpr std::size_t kRoom = 16'384;
RuleCache rules;

template <class Work>
double median_ns(int depth, Work work) {
  const int repeats = 100'000 / depth;
  std::vector<double> times(51);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    for (int repeat = 0; repeat < repeats; ++repeat) work();
    time = static_cast<double>((std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2] / repeats / depth;
}

void measure(int depth) {
  static OwnStack self;
  const auto peer = reinterpret_cast<int (*)(void**, int)>(
      dlsym(dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL), "unw_backtrace"));
  std::vector<std::uint64_t> storage(Trail::storage_size(kRoom) / 8);
  std::vector<void*> addresses(kRoom);
  Trail trail(storage.data(), kRoom);
  const auto ours = [&] {
    Registers registers = current_registers();
    self.look_above(registers, __libc_stack_end);
    if (walk(self, rules, registers, trail).stop != Stop::root) std::abort();
  };
  const double cold = median_ns(depth, [&] { trail.forget(), ours(); });
  const double unchanged = median_ns(depth, ours);
  const double theirs = median_ns(depth, [&] { peer(addresses.data(), kRoom); });
  std::printf("%d %f %f %f\n", depth, cold, unchanged, theirs);
}

// Several functions, so that no walk gains from meeting one address again and again.
template <int kVariant>
[[gnu::noinline]] void descend(int left, int depth) {
  const volatile int local = left;
  left > 0 ? descend<(kVariant + 1) % 16>(left - 1, depth) : measure(depth);
  static_cast<void>(local + kVariant);
}

}  // namespace

int main() {
  for (const int depth : {100, 1000, 10'000}) descend<0>(depth, depth);
}
