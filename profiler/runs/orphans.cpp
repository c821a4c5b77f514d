#include "profiler/runs/orphans.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>

#include "profiler/os/proc_files.hpp"
#include "profiler/runs/statistics/run_usage.hpp"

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
    if (earlier_.erase(child) == 0) cpu_s_ += cpu_seconds_of(counts);
  }
}

bool Orphans::any_is_running() const {
  if (!ended_child()) return false;
  return earlier_.empty() || std::ranges::any_of(children_of(::getpid()), [&](pid_t child) {
           return !earlier_.contains(child);
         });
}

}  // namespace callsift
