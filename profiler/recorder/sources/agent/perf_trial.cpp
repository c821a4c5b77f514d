#include "profiler/recorder/sources/agent/perf_trial.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "profiler/protocol/shared_memory.hpp"
#include "profiler/recorder/sink/journal.hpp"

namespace callsift {
namespace {

// The time of one signal; or 0 if none came, or minus `errno`.
using Result = std::int64_t;

volatile std::sig_atomic_t signals_seen = 0;

// Each signal is a gap in a loop that reads the clock.
Result time_signals() {
  constexpr std::uint64_t kPatienceNs = 100'000'000;
  std::array<std::uint64_t, 7> gaps{};
  const std::uint64_t deadline_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) + kPatienceNs;
  for (std::uint64_t& gap : gaps) {
    const std::sig_atomic_t before = signals_seen;
    std::uint64_t quiet_ns = monotonic_ns();
    for (std::uint32_t round = 1;; ++round) {
      const std::uint64_t now_ns = monotonic_ns();
      if (signals_seen != before) break;
      quiet_ns = now_ns;
      if (round % 10'000 == 0 && read_clock(CLOCK_THREAD_CPUTIME_ID) > deadline_ns) return 0;
    }
    gap = monotonic_ns() - quiet_ns;
  }
  std::ranges::sort(gaps);
  return static_cast<Result>(std::max<std::uint64_t>(gaps[gaps.size() / 2], 1));
}

Result try_clock(protocol::PerfSignal signal) {
  constexpr std::uint64_t kPeriodNs = 150'000;
  constexpr rlimit kNoCoreFile{};
  setrlimit(RLIMIT_CORE, &kNoCoreFile);
  struct sigaction action {};
  action.sa_handler = [](int) { signals_seen = signals_seen + 1; };
  sigaction(number_of(signal), &action, nullptr);
  sigaddset(&action.sa_mask, number_of(signal));
  sigprocmask(SIG_UNBLOCK, &action.sa_mask, nullptr);
  const auto clock =
      static_cast<int>(protocol::open_perf_clock(syscall, getpid(), kPeriodNs, signal, 0));
  const bool runs =
      clock >= 0 &&
      mmap(nullptr, protocol::kPageSize, PROT_READ, MAP_SHARED, clock, 0) != MAP_FAILED &&
      ioctl(clock, PERF_EVENT_IOC_ENABLE, 0) == 0;
  return runs ? time_signals() : -errno;
}

}  // namespace

PerfTrial::PerfTrial(protocol::PerfSignal signal) : signal_(signal) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  result_ = Descriptor(ends[0]);
  const Descriptor childs_end(ends[1]);
  child_ = fork();
  if (child_ != 0) return;
  const Result result = try_clock(signal);
  _exit(write(childs_end.get(), &result, sizeof result) == sizeof result ? 0 : 1);
}

PerfClockFacts PerfTrial::finish() && {
  if (child_ < 0) return {"no process could be started to try perf_event_open in"};
  Result result = 0;
  const bool has_answered =
      TEMP_FAILURE_RETRY(read(result_.get(), &result, sizeof result)) == sizeof result;
  TEMP_FAILURE_RETRY(waitpid(child_, nullptr, 0));
  if (result > 0) return {.signal = signal_, .signal_ns = static_cast<std::uint64_t>(result)};
  if (has_answered && result == 0) return {"this system's perf clock sends no signals"};
  return {fmt::format(
      "perf_event_open was refused ({}). It needs kernel.perf_event_paranoid at 2 or less, and a "
      "container that allows the call",
      has_answered ? std::generic_category().message(static_cast<int>(-result))
                   : "a seccomp filter kills for it")};
}

}  // namespace callsift
