#include "profiler/runs/orphans.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "profiler/runs/live_processes.hpp"

namespace callsift {
namespace {

/// The first child that has ended, or 0; nothing if there are no children at all.
std::optional<pid_t> ended_child() {
  siginfo_t info{};
  if (::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return std::nullopt;
  return info.si_pid;
}

}  // namespace

Orphans::Orphans() {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (!ended_child()) return;
  for (const pid_t process : with_descendants(::getpid())) earlier_.insert(process);
}

Orphans::~Orphans() { ::prctl(PR_SET_CHILD_SUBREAPER, 0); }

void Orphans::reap(pid_t program) {
  for (pid_t child = 0; (child = ended_child().value_or(0)) != 0 && child != program;) {
    rusage counts{};
    if (::wait4(child, nullptr, WNOHANG, &counts) != child) return;
    if (earlier_.erase(child) > 0) continue;
    cpu_s_ += seconds_of(counts.ru_utime) + seconds_of(counts.ru_stime);
  }
}

bool Orphans::any_is_running() const {
  if (!ended_child()) return false;
  return earlier_.empty() || std::ranges::any_of(children_of(::getpid()), [&](pid_t child) {
           return !earlier_.contains(child);
         });
}

}  // namespace callsift
