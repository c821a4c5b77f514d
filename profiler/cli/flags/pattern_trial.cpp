#include "profiler/cli/flags/pattern_trial.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/time.h>

#include <csignal>
#include <stdexcept>

#include "profiler/os/spawning.hpp"

namespace callsift {
namespace {

/// In a child process. Returns 0 if it ran out of memory.
std::int64_t try_pattern(const std::string& expression, PatternTies ties) {
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(SIGPROF, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const itimerval patience{.it_value = {.tv_usec = 500'000}};
  setitimer(ITIMER_PROF, &patience, nullptr);
  try {
    compile_pattern(expression,
                    ties)(ties == PatternTies::perl ? "a_programs_name" : expression.substr(0, 20));
  } catch (const std::bad_alloc&) {
    return 0;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the parent will meet it too
  }
  return 1;
}

}  // namespace

Pattern checked_pattern(std::string_view flag, const std::string& expression, PatternTies ties) {
  const ForkedCall trial([&] { return try_pattern(expression, ties); });
  const bool has_passed = trial.pid() < 0 || trial.result() == 1;
  trial.reap();
  if (!has_passed) {
    throw std::runtime_error(fmt::format(
        "the pattern of --{} is too complex to compile. Nest and repeat less in it.", flag));
  }
  try {
    return compile_pattern(expression, ties);
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(fmt::format(
        "--{} '{}' is not a regular expression: {}. Put \\ before a sign that stands for itself.",
        flag, expression, error.what()));
  }
}

}  // namespace callsift
