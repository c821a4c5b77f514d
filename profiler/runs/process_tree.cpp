#include "profiler/runs/process_tree.hpp"

#include <fmt/core.h>

#include <fstream>

#include "profiler/analysis/emulators.hpp"
#include "profiler/runs/kernel_files.hpp"

namespace callsift {
namespace fs = std::filesystem;

std::vector<pid_t> process_tree(pid_t root) {
  std::vector<pid_t> tree = {root};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    std::error_code gone;
    for (fs::directory_iterator thread(fmt::format("/proc/{}/task", tree[next]), gone);
         thread != fs::directory_iterator(); thread.increment(gone)) {
      std::ifstream children(thread->path() / "children");
      for (pid_t child = 0; children >> child;) tree.push_back(child);
    }
  }
  return tree;
}

std::string_view emulator_of_process(pid_t pid) {
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  for (std::string line; std::getline(maps, line);) {
    // Only code counts: a linker or a debugger may map an emulator's file to read it.
    const bool is_code = line.compare(line.find(' ') + 3, 1, "x") == 0;
    if (const std::string_view found = is_code ? emulator_in(line) : ""; !found.empty()) {
      return found;
    }
  }
  return emulator_in(kernel_text(fmt::format("/proc/{}/comm", pid)));
}

}  // namespace callsift
