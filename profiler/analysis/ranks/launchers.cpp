#include "profiler/analysis/ranks/launchers.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "model/notes/make_note.hpp"

namespace callsift {
namespace {

bool is_named(const Process& process, const char* pattern) {
  return ::fnmatch(pattern, process.program().c_str(), FNM_EXTMATCH) == 0;
}

bool is_launcher(const Process& process) {
  return is_named(process, "@(srun|sbatch|salloc|mpirun?(.*)|mpiexec?(.*)|orterun|prterun)");
}

/// An MPI program that runs alone starts one of these itself, so what is above one may be a rank.
bool is_helper(const Process& process) {
  return is_named(process, "@(hydra_pmi_proxy|orted|prte|prted)");
}

}  // namespace

std::set<std::uint32_t> launching_pids(const Profile& profile) {
  // A rank begins as a fork of its launcher, so only its last program counts.
  std::map<std::uint32_t, const Process*> last;
  for (const Process& process : profile.processes) last[process.pid] = &process;
  std::set<std::uint32_t> pids;
  for (const auto& [pid, process] : last) {
    if (!is_launcher(*process)) continue;
    auto above = last.find(pid);
    while (above != last.end() && pids.insert(above->first).second) {
      above = last.find(above->second->parent_pid);
    }
  }
  for (const auto& [pid, process] : last) {
    if (is_helper(*process)) pids.insert(pid);
  }
  return pids;
}

std::optional<Note> launcher_note(const Profile& profile) {
  const auto launcher = std::ranges::find_if(profile.processes, is_launcher);
  if (launcher == profile.processes.end()) return std::nullopt;
  return make_note("launcher", launcher->name);
}

}  // namespace callsift
