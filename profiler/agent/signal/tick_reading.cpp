#include "profiler/agent/signal/tick_reading.hpp"

#include <algorithm>
#include <utility>

#include "profiler/agent/signal/x86_64/processor.hpp"

namespace callsift::agent {
namespace {

// A tick may fall between two readings, but not between each of three.
bool clocks_are_exact() {
  const std::uint64_t first = read_clock(CpuClock::ticks);
  const std::uint64_t second = read_clock(CpuClock::ticks);
  return first != second && second != read_clock(CpuClock::ticks);
}

}  // namespace

Ticks TickClocks::take() {
  const std::uint64_t all = read_clock(CpuClock::ticks);
  const std::uint64_t user = std::max(read_clock(CpuClock::user_ticks), user_ticks_ns);
  // A tick between the two readings makes this low; the next reading makes up for it.
  const std::uint64_t kernel = std::max(all - std::min(all, user), kernel_ticks_ns);
  exact_ns = read_clock(CpuClock::exact);
  return {user - std::exchange(user_ticks_ns, user),
          kernel - std::exchange(kernel_ticks_ns, kernel)};
}

bool TickClocks::has_untaken() const {
  return read_clock(CpuClock::ticks) != user_ticks_ns + kernel_ticks_ns;
}

Ticks TickClocks::found_at(const ucontext_t& context, Ticks taken, std::uint64_t signals_ns) {
  if (taken.user_ns == 0 || taken.kernel_ns == 0 || !clocks_are_exact()) return taken;
  unplaced.user_ns += taken.user_ns;
  unplaced.kernel_ns += taken.kernel_ns - std::min(taken.kernel_ns, signals_ns);
  if (comes_from_kernel(context)) return {.kernel_ns = std::exchange(unplaced.kernel_ns, 0)};
  return {.user_ns = std::exchange(unplaced.user_ns, 0)};
}

}  // namespace callsift::agent
