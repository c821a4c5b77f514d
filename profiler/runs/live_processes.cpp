#include "profiler/runs/live_processes.hpp"

#include <fstream>
#include <sstream>

#include "profiler/os/kernel_files.hpp"
#include "profiler/os/proc_files.hpp"
#include "profiler/runs/machine/emulators.hpp"

namespace callsift {
namespace fs = std::filesystem;

std::vector<pid_t> children_of(pid_t pid) {
  std::vector<pid_t> children;
  std::error_code gone;
  for (fs::directory_iterator thread(process_folder(pid) + "/task", gone);
       thread != fs::directory_iterator(); thread.increment(gone)) {
    std::ifstream list(thread->path() / "children");
    for (pid_t child = 0; list >> child;) children.push_back(our_number(child));
  }
  return children;
}

std::vector<pid_t> with_descendants(pid_t root) {
  std::vector<pid_t> tree = {root};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    for (const pid_t child : children_of(tree[next])) tree.push_back(child);
  }
  return tree;
}

std::string_view emulator_of_process(pid_t pid) {
  for (const MapsLine& line : read_maps({pid, pid})) {
    // Only code counts: a linker or a debugger may map an emulator's file to read it.
    const std::string_view found = line.is_code ? emulator_in(line.path) : "";
    if (!found.empty()) return found;
  }
  return emulator_in(thread_name({pid, pid}));
}

double cpu_seconds_of_process(pid_t pid) {
  constexpr int kFieldsBeforeTimes = 11;  // after the name, which may hold anything
  const std::string stat = kernel_text(process_folder(pid) + "/stat");
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string skipped;
  for (int i = 0; i < kFieldsBeforeTimes; ++i) fields >> skipped;
  double user = 0, system = 0, children_user = 0, children_system = 0;
  fields >> user >> system >> children_user >> children_system;
  return (user + system + children_user + children_system) /
         static_cast<double>(::sysconf(_SC_CLK_TCK));
}

}  // namespace callsift
