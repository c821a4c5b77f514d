#include "profiler/agent/regions/disturbances.hpp"

#include <linux/rseq.h>

#include "profiler/agent/libc/symbols.hpp"
#include "profiler/agent/signal/resource_use.hpp"
#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {
namespace {

// The kernel clears a thread's pointer to its critical section when it preempts the thread or
// delivers a signal. This section is empty, so nothing is ever restarted.
constinit rseq_cs empty_section{};
constexpr std::uint32_t kGlibcSignature = 0x53053053;
constinit const std::array<std::uint32_t, 2> kSignatureThenAbort = {kGlibcSignature, 0};
constinit const std::ptrdiff_t* area_offset = nullptr;

rseq* own_area() {
  if (area_offset == nullptr) return nullptr;
  auto* area =
      reinterpret_cast<rseq*>(static_cast<char*>(__builtin_thread_pointer()) + *area_offset);
  const bool is_registered = static_cast<std::int32_t>(area->cpu_id) >= 0;
  return is_registered ? area : nullptr;
}

}  // namespace

void find_rseq_area() {
  empty_section.start_ip = reinterpret_cast<std::uint64_t>(kSignatureThenAbort.data());
  empty_section.abort_ip = reinterpret_cast<std::uint64_t>(&kSignatureThenAbort[1]);
  area_offset = static_cast<const std::ptrdiff_t*>(find_in_libc("__rseq_offset"));  // glibc 2.35
}

void Disturbances::start() {
  area_ = own_area();
  armed_ = reinterpret_cast<std::uint64_t>(&empty_section);
  marker_ = area_ != nullptr ? reinterpret_cast<volatile std::uint64_t*>(&area_->rseq_cs) : &armed_;
  Wariness unused = 0;
  ask(unused);
}

void Disturbances::prepare(std::uint64_t now, Wariness& wariness) {
  if (wariness > 0) --wariness;
  if (*marker_ != armed_ || !is_current(now)) return ask(wariness);
  present_at_ = now;
}

// The marker says only that something happened. The kernel's counts say what.
void Disturbances::ask(Wariness& wariness) {
  const bool was_cleared = *marker_ == 0;  // any other value is from the program's own use of rseq
  *marker_ = armed_;
  const rusage usage = usage_of(RUSAGE_THREAD);
  unsigned cpu = 0;
  if (area_ != nullptr) {
    cpu = area_->cpu_id;
  } else {
    system_call(SYS_getcpu, &cpu);
  }
  const auto switches = static_cast<std::uint64_t>(usage.ru_nvcsw + usage.ru_nivcsw);
  const std::uint64_t handler_ns =
      this_thread.state->slot->handler_ns.load(std::memory_order_relaxed);
  if (was_cleared || switches != switches_ || cpu != cpu_ || handler_ns != handler_ns_) ++epoch_;
  if (switches != switches_ && !was_cleared) wariness = kAfterUnmarkedSwitch;
  if (std::exchange(switches_, switches) != switches) switched_in_ = epoch_;
  if (std::exchange(cpu_, cpu) != cpu) migrated_in_ = epoch_;
  handler_ns_ = handler_ns;
  present_at_ = read_cycle_counter();
}

}  // namespace callsift::agent
