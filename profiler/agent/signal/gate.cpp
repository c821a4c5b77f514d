#include "profiler/agent/signal/gate.hpp"

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {
namespace {

constinit std::atomic<const ThreadLocal*> holder{nullptr};
constinit std::atomic<unsigned> further_entries{0};

bool try_enter() {
  const ThreadLocal* nobody = nullptr;
  return holder.load(std::memory_order_relaxed) == nullptr &&
         holder.compare_exchange_strong(nobody, &this_thread, std::memory_order_acquire);
}

}  // namespace

bool enter_gate(std::uint64_t patience_ns) {
  constexpr std::uint64_t kSpinNs = 50'000;
  if (holder.load(std::memory_order_relaxed) == &this_thread) {
    ++further_entries;
    return true;
  }
  if (try_enter()) return true;
  const std::uint64_t start = now_ns();
  while (!try_enter()) {
    const std::uint64_t waited = now_ns() - start;
    if (waited > patience_ns) return false;
    if (waited < kSpinNs) {
      pause_in_spin();
    } else {
      // The holder has probably lost its CPU. Yielding would not help one of lower priority.
      const timespec moment{0, kSpinNs};
      system_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &moment, 0);
    }
  }
  return true;
}

void leave_gate() {
  if (further_entries > 0) {
    --further_entries;
  } else {
    holder.store(nullptr, std::memory_order_release);
  }
}

void reset_gate() {
  further_entries = 0;
  holder = nullptr;
}

}  // namespace callsift::agent
