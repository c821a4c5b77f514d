#include "profiler/recorder/start/attached_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "model/notes/make_note.hpp"
#include "profiler/os/live_thread.hpp"
#include "profiler/recorder/sources/outside/access.hpp"
#include "profiler/recorder/start/termination.hpp"

namespace callsift {
namespace {

std::vector<pid_t> processes_of(const std::vector<pid_t>& ids) {
  std::vector<pid_t> pids;
  for (const pid_t id : ids) {
    const pid_t pid = attachable_process(id);
    if (std::ranges::count(pids, pid) == 0) pids.push_back(pid);
  }
  return pids;
}

// No timer on a CPU clock is used, so none is tried.
SamplingFacts facts_without_ticks(const RecordSettings& settings) {
  timespec tick{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  const auto tick_ns = std::max<std::uint64_t>(tick.tv_nsec, 1'000'000);
  return {tick_ns, settings.frequency_hz != 0 ? 1'000'000'000 / settings.frequency_hz : tick_ns};
}

}  // namespace

AttachedRun::AttachedRun(const RecordSettings& settings, const std::vector<pid_t>& ids,
                         bool with_children)
    : pids_(processes_of(ids)),
      termination_(listen_for({SIGINT, SIGTERM, SIGHUP, SIGQUIT})),
      files_(settings.output, settings.exports),
      session_(settings, files_, facts_without_ticks(settings)),
      outside_(session_, false) {
  // A full disk or a closed pipe is then an error like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);

  session_.add(outside_);
  const Process first = describe_process(pids_.front()).process;
  for (const pid_t pid : pids_) {
    try {
      outside_.attach(pid);
    } catch (const std::runtime_error& error) {
      attachable_process(pid);  // which knows better, if it has just ended
      throw std::runtime_error(fmt::format("cannot sample process {}: {}.", pid, error.what()));
    }
  }
  for (const pid_t pid : pids_) {
    const std::vector<pid_t> descendants = earlier_descendants(pid);
    if (!with_children && !descendants.empty()) {
      session_.sink().journal.note(make_note("earlier_children", thread_name({pid, pid})));
    }
    for (const pid_t descendant : with_children ? descendants : std::vector<pid_t>()) {
      try {
        outside_.attach(attachable_process(descendant));
      } catch (const std::runtime_error& error) {
        const std::string name =
            live_thread(descendant) ? thread_name({descendant, descendant}) : "";
        if (!name.empty())
          session_.sink().journal.note(name, 1, make_note("child_refused", name, error.what()));
      }
    }
  }
  session_.begin_midway(first);
}

std::vector<pid_t> AttachedRun::earlier_descendants(pid_t pid) const {
  std::vector<pid_t> family = with_descendants(pid);
  std::erase_if(
      family, [&](pid_t one) { return outside_.has(one) || one == getpid() || !live_thread(one); });
  return family;
}

bool AttachedRun::has_targets() const {
  if (session_.settings().wait_children) return outside_.has_processes();
  return std::ranges::any_of(pids_, [&](pid_t pid) { return outside_.has(pid); });
}

void AttachedRun::record() {
  constexpr std::uint64_t kOfferPeriodNs = 30'000'000;
  for (std::uint64_t offered_ns = 0; has_targets() && !session_.is_over();) {
    if (session_.serve(termination_.get())) break;
    if (monotonic_ns() < offered_ns + kOfferPeriodNs) continue;
    offered_ns = monotonic_ns();
    session_.sink().files.open_early(early_, session_.settings().naming);
  }
  const bool goes_on = session_.is_over() || has_targets();
  session_.end({.time_ns = goes_on ? monotonic_ns() : outside_.last_end_ns(), .goes_on = goes_on});
}

}  // namespace callsift
