#include "profiler/recorder/sources/agent/arrival.hpp"

#include <cstring>

namespace callsift {
namespace {

// The agent pays for reading this only when it records switches.
std::uint64_t time_runnable(const Caller& caller) {
  constexpr std::uint64_t kRecentNs = 100'000'000;
  const protocol::Request& request = caller.request;
  if (request.runnable_ns != 0 || monotonic_ns() > request.counts.time_ns + kRecentNs) {
    return request.runnable_ns;
  }
  const auto schedule = read_schedule(open_task_file({caller.pid, caller.pid}, "schedstat"));
  return schedule ? schedule->runnable_ns : 0;
}

}  // namespace

Process process_of(const Caller& caller) {
  const protocol::Request& request = caller.request;
  const bool shares_our_numbers = std::cmp_equal(request.own_pid, caller.pid);
  const std::uint32_t parent_pid = shares_our_numbers && request.parent_pid != 0
                                       ? request.parent_pid
                                       : describe_process(caller.pid).process.parent_pid;
  return named_process(caller.pid, parent_pid,
                       {request.name.data(), strnlen(request.name.data(), request.name.size())},
                       caller.command);
}

Books counts_at_start(const Caller& caller, const std::optional<protocol::ThreadCounts>& at_exec,
                      std::uint64_t origin_ns) {
  const auto less = [](std::uint64_t value, std::uint64_t by) {
    return value - std::min(value, by);
  };
  const protocol::ThreadCounts& now = caller.request.counts;
  const std::uint64_t runnable_ns = time_runnable(caller);
  // It can hardly have waited for anything yet.
  if (!at_exec) return {std::max(less(now.time_ns, now.cpu_ns + runnable_ns), origin_ns)};
  const std::uint64_t off_cpu_ns =
      less(less(now.time_ns, at_exec->time_ns), less(now.cpu_ns, at_exec->cpu_ns));
  const bool only_queued = now.voluntary_switches == at_exec->voluntary_switches;
  return {std::max(at_exec->time_ns, origin_ns), at_exec->cpu_ns,
          less(runnable_ns, only_queued ? off_cpu_ns : 0), at_exec->voluntary_switches,
          at_exec->involuntary_switches};
}

}  // namespace callsift
