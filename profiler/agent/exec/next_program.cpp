#include "profiler/agent/exec/next_program.hpp"

#include <algorithm>
#include <cstring>

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/threads/thread_life.hpp"

namespace callsift::agent {

NextProgram::NextProgram(bool in_place, const char* path, bool expects_agent) {
  protocol::Header* header = shared_header();
  if (header == nullptr) return;
  if (in_place && owns_this_memory()) {
    told_ = Told::of_exec;
    if (path != nullptr && expects_agent) {
      const std::size_t size = std::min(std::strlen(path), header->next_program.size() - 1);
      *std::copy_n(path, size, header->next_program.data()) = '\0';
    }
    header->exec.counts = read_thread_counts();
    header->exec.tid = system_call(SYS_gettid);
  } else if (expects_agent) {
    told_ = Told::of_child;
    ++header->spawns;
  }
}

void NextProgram::withdraw() const {
  if (told_ == Told::of_child) --shared_header()->spawns;
  if (told_ != Told::of_exec) return;
  shared_header()->exec.tid = 0;
  shared_header()->next_program.front() = '\0';
}

}  // namespace callsift::agent
