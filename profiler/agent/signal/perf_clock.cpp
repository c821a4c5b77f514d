#include "profiler/agent/signal/perf_clock.hpp"

#include <poll.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "profiler/agent/signal/handler_lock.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/resource_use.hpp"
#include "profiler/agent/signal/x86_64/processor_modes.hpp"

namespace callsift::agent {
namespace {

using protocol::PerfSignal;

constexpr std::uint64_t kRepeatingData = 0x7466'6973'6c6c'6163;
constexpr std::uint64_t kFirstData = kRepeatingData + 1;
constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

constinit std::atomic<std::uint32_t> pages_mapped{0};
constinit std::atomic<std::uint64_t> draws{0};

std::uint64_t scrambled(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

double as_chance(std::uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

// Steps of the golden ratio spread the periods, so that a few threads add up to the wanted rate.
ClockPlan draw_plan() {
  const std::uint64_t draw = draws += kGoldenRatio;
  return ClockPlan::draw(process.sampling.perf_period_ns, process.sampling.perf_signal_ns,
                         as_chance(scrambled(draw)), as_chance(draw));
}

// glibc 2.36 knows neither TRAP_PERF nor `si_perf_data`, which follows `si_addr`.
std::uint64_t perf_data(const siginfo_t& info) {
  constexpr int kTrapPerf = 6;
  std::uint64_t data = 0;
  std::memcpy(&data, reinterpret_cast<const char*>(&info.si_addr) + sizeof info.si_addr,
              sizeof data);
  return info.si_code == kTrapPerf ? data : 0;
}

void unmap(void* page) {
  if (page == nullptr) return;
  system_call(SYS_munmap, page, protocol::kPageSize);
  --pages_mapped;
}

/// One clock, from its opening until only its mapping is left.
class Opening {
 public:
  Opening(long tid, std::uint64_t period_ns, std::uint64_t data)
      : descriptor_(protocol::open_perf_clock([](auto... words) { return system_call(words...); },
                                              tid, period_ns, process.sampling.perf_signal, data)) {
    if (descriptor_ == -EMFILE) process.may_not_open_clocks = true;
    if (descriptor_ < 0) return;
    // A filter may refuse the call, and near the limit the program needs each descriptor itself.
    constexpr rlim_t kSpareDescriptors = 16;
    if (!control(PERF_EVENT_IOC_DISABLE) ||
        descriptor_ + kSpareDescriptors > soft_limit(RLIMIT_NOFILE)) {
      process.may_not_open_clocks = true;
      system_call(SYS_close, std::exchange(descriptor_, -1));
      return;
    }
    const long page =
        system_call(SYS_mmap, 0, protocol::kPageSize, PROT_READ, MAP_SHARED, descriptor_, 0);
    if (page < 0) return;
    page_ = reinterpret_cast<void*>(page);
    ++pages_mapped;
  }
  Opening(const Opening&) = delete;
  Opening& operator=(const Opening&) = delete;
  ~Opening() {
    unmap(page_);
    // Another thread may have closed the number and used it again.
    if (descriptor_ >= 0 && control(PERF_EVENT_IOC_DISABLE)) system_call(SYS_close, descriptor_);
  }

  bool is_ready() const { return page_ != nullptr; }
  long descriptor() const { return descriptor_; }

  /// Returns the mapping, or null.
  void* start() {
    if (!is_ready() || !control(PERF_EVENT_IOC_ENABLE)) return nullptr;
    system_call(SYS_close, std::exchange(descriptor_, -1));
    return std::exchange(page_, nullptr);
  }

 private:
  bool control(unsigned long request) const {
    return system_call(SYS_ioctl, descriptor_, request, 0) == 0;
  }

  long descriptor_;
  void* page_ = nullptr;
};

}  // namespace

bool PerfClock::open(long tid) {
  if (process.sampling.perf_period_ns == 0) return false;
  // Valgrind would be sampled itself, and takes any SIGTRAP there for a fault. The lock keeps a
  // fork from copying the descriptors.
  if (!process.may_not_open_clocks && !runs_under_valgrind() &&
      pages_mapped + 2 <= process.sampling.perf_pages && take_handler_lock()) {
    plan_ = draw_plan();
    period_ns_ = plan_.period_ns();
    firings_ = vary_at_firing_ = others_silent_since_ns_ = 0;
    is_young_ = true;
    {
      Opening repeating(tid, period_ns_, kRepeatingData);
      if (repeating.is_ready()) {
        Opening first(tid, plan_.first_period_ns(), kFirstData);
        first_descriptor_ = first.descriptor();
        if (first.is_ready()) repeating_ = repeating.start();
        opened_at_cpu_ns_ = read_clock(protocol::exact_clock_of(tid));
        if (is_open()) first_ = first.start();
      }
    }
    release_handler_lock();
  }
  if (!is_open() && !process.sampling.ticks_may_stand_in) {
    report(protocol::Trouble::thread_without_perf_clock);
  }
  return is_open();
}

void PerfClock::await_first_period() const {
  const std::uint64_t delay_ns = plan_.first_period_ns() - plan_.first_ns;
  if (!is_open() || delay_ns == 0) return;
  for (const std::uint64_t end_ns = now_ns() + delay_ns; now_ns() < end_ns;) continue;
}

void PerfClock::close() {
  unmap(first_.exchange(nullptr));
  unmap(repeating_.exchange(nullptr));
}

bool PerfClock::is_first(const siginfo_t& info) const {
  return process.sampling.perf_signal == PerfSignal::sigtrap ? perf_data(info) == kFirstData
                                                             : info.si_fd == first_descriptor_;
}

bool PerfClock::is_late_for_first(std::uint64_t cpu_ns) const {
  return cpu_ns > opened_at_cpu_ns_ + plan_.first_period_ns() * 3 / 2 + plan_.signal_ns;
}

void PerfClock::close_first_if_late(std::uint64_t cpu_ns) {
  if (first_ != nullptr && is_late_for_first(cpu_ns)) unmap(first_.exchange(nullptr));
}

// A sample that outlasts the period leaves one signal pending, for all the firings within it.
std::uint64_t PerfClock::less_agent_time(std::uint64_t own_ns) {
  const std::uint64_t since_ns = std::exchange(own_at_firing_ns_, own_ns);
  if (own_ns < since_ns + period_ns_) return since_ns + period_ns_ - own_ns;
  own_at_firing_ns_ -= (own_ns - since_ns) % period_ns_;
  return 0;
}

PerfClock::Firing PerfClock::take_signal(const siginfo_t& info, std::uint64_t own_ns) {
  if (!is_open()) return {};
  if (is_first(info)) {
    const bool is_due = first_ != nullptr && !is_late_for_first(read_clock(CpuClock::exact));
    unmap(first_.exchange(nullptr));
    return {is_due ? plan_.first_weight_ns() : 0, true};
  }
  const std::uint64_t weight_ns = less_agent_time(own_ns);
  is_young_ = is_young_ && plan_.is_young(firings_ + 1);
  if (!is_young_) {
    ++firings_;
    return {weight_ns, false};
  }
  // Those that fell in the kernel brought no signal.
  const std::uint64_t cpu_ns = read_clock(CpuClock::exact);
  const std::uint64_t counted = (cpu_ns - opened_at_cpu_ns_ + period_ns_ / 4) / period_ns_;
  firings_ = std::max(firings_ + 1, counted);
  close_first_if_late(cpu_ns);
  const bool is_past_first_span =
      firings_ * plan_.step_ns >= plan_.span_ns + (own_ns - own_at_start_ns_);
  if (!is_past_first_span) return {};
  const double weight = static_cast<double>(firings_ == 1 ? period_ns_ : weight_ns);
  return {static_cast<std::uint64_t>(weight * plan_.correction(firings_)), true};
}

// The kernel adds up a running thread's time only now and then, and one may be waiting for a CPU.
// So only a long silence shows that they sleep.
bool PerfClock::others_sleep() {
  constexpr std::uint64_t kBetweenReadingsNs = 20'000;
  constexpr std::uint64_t kSilenceNs = 100'000'000;
  const std::uint64_t own_cpu_ns = read_clock(CpuClock::exact);
  const std::uint64_t others_ns = read_clock(CLOCK_PROCESS_CPUTIME_ID) - own_cpu_ns;
  if (process.threads == 1 && others_ns < kBetweenReadingsNs) return true;
  if (others_ns > std::exchange(others_cpu_ns_, others_ns) + kBetweenReadingsNs ||
      others_silent_since_ns_ == 0) {
    others_silent_since_ns_ = now_ns();
  }
  return now_ns() - others_silent_since_ns_ > kSilenceNs;
}

bool PerfClock::vary_period(long tid, std::uint64_t random) {
  vary_at_firing_ = firings_ + firings_ / 24 + 6;
  if (process.may_not_open_clocks || !others_sleep() || !take_handler_lock()) return false;
  const std::uint64_t wanted_ns = process.sampling.perf_period_ns;
  // Within a narrower range, a loop about one period long would keep step more often.
  const std::uint64_t range_ns = wanted_ns - plan_.signal_ns;
  const std::uint64_t period_ns = wanted_ns - range_ns / 2 + random % range_ns;
  void* page = Opening(tid, period_ns, kRepeatingData).start();
  release_handler_lock();
  if (page == nullptr) return false;
  close();
  repeating_ = page;
  first_descriptor_ = -1;
  period_ns_ = period_ns;
  return true;
}

bool is_perf_signal(const siginfo_t& info) {
  if (process.sampling.perf_signal == PerfSignal::sigtrap) {
    return perf_data(info) == kRepeatingData || perf_data(info) == kFirstData;
  }
  return info.si_code == POLL_IN && info.si_band == (POLLIN | POLLRDNORM);
}

void reset_perf_clocks() {
  pages_mapped = 0;
  draws = scrambled(now_ns() + process.pid);
}

}  // namespace callsift::agent
