#include "profiler/agent/program_arguments.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <cstring>

#include "profiler/agent/libc/symbols.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/program_memory.hpp"

namespace callsift::agent {
namespace {

constinit std::string_view command;
constinit std::size_t first_word_size = 0;

// A long title runs on past the arguments, into the environment. The program may unmap both.
std::string_view first_word() {
  const bool is_there = !command.empty() && ProgramMemory().can_read_string(command.data());
  return is_there ? command.data() : "";
}

}  // namespace

void find_program_arguments() {
  const auto* const* const* loaders = static_cast<char***>(find_in_libc("_dl_argv"));
  if (loaders == nullptr || **loaders == nullptr) return;
  const char* begin = **loaders;
  const char* end = begin;
  // The kernel puts them end to end.
  for (const char* const* word = *loaders; *word == end; ++word) end += std::strlen(end) + 1;
  command = {begin, std::min<std::size_t>(end - begin, protocol::kLongestCommand)};
  first_word_size = std::strlen(begin);
}

std::string_view program_arguments() {
  if (command.empty() || !ProgramMemory().can_read(command.data(), command.size())) return {};
  const std::string_view word = first_word();
  if (word.size() == first_word_size) return command;
  // What follows a title is padding.
  return {word.data(), std::min(word.size(), protocol::kLongestCommand)};
}

void leave_title() {
  protocol::Title& title = shared_header()->last_title;
  const std::string_view word = first_word();
  std::copy_n(word.data(), std::min(word.size(), title.first_word.size()), title.first_word.data());
  if (system_call(SYS_gettid) == process.pid) {
    system_call(SYS_prctl, PR_GET_NAME, title.kernels_name.data());
  }
}

}  // namespace callsift::agent
