#include "profiler/agent/own_command.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <cstring>

#include "profiler/agent/libc/symbols.hpp"
#include "profiler/agent/signal/process_state.hpp"

namespace callsift::agent {
namespace {

constinit std::string_view command;

}  // namespace

void find_own_command() {
  const auto* const* const* loaders = static_cast<char***>(find_in_libc("_dl_argv"));
  if (loaders == nullptr || **loaders == nullptr) return;
  const char* begin = **loaders;
  const char* end = begin;
  // The kernel puts them end to end.
  for (const char* const* word = *loaders; *word == end; ++word) end += std::strlen(end) + 1;
  command = {begin, std::min<std::size_t>(end - begin, protocol::kLongestCommand)};
}

std::string_view own_command() { return command; }

void leave_title() {
  protocol::Title& title = shared_header()->last_title;
  // A long title runs on past the arguments, into the environment.
  const char* first = command.empty() ? "" : command.data();
  for (std::size_t index = 0; index < title.first_word.size() && first[index] != '\0'; ++index) {
    title.first_word[index] = first[index];
  }
  if (system_call(SYS_gettid) == process.pid) {
    system_call(SYS_prctl, PR_GET_NAME, title.kernels_name.data());
  }
}

}  // namespace callsift::agent
