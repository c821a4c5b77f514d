#include "profiler/agent/signal/handler_lock.hpp"

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {
namespace {

constinit std::atomic<const ThreadLocal*> holder{nullptr};
constinit std::atomic<unsigned> further_entries{0};

bool try_lock() {
  const ThreadLocal* nobody = nullptr;
  return holder.load(std::memory_order_relaxed) == nullptr &&
         holder.compare_exchange_strong(nobody, &this_thread, std::memory_order_acquire);
}

}  // namespace

bool take_handler_lock(std::uint64_t patience_ns) {
  constexpr std::uint64_t kSpinNs = 50'000;
  if (holder.load(std::memory_order_relaxed) == &this_thread) {
    ++further_entries;
    return true;
  }
  if (try_lock()) return true;
  const std::uint64_t start = now_ns();
  while (!try_lock()) {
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

void release_handler_lock() {
  if (further_entries > 0) {
    --further_entries;
  } else {
    holder.store(nullptr, std::memory_order_release);
  }
}

void reset_handler_lock() {
  further_entries = 0;
  holder = nullptr;
}

}  // namespace callsift::agent
