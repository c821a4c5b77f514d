#include "profiler/cli/flags/pattern_trial.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <stdexcept>

#include "profiler/os/descriptor.hpp"

namespace callsift {
namespace {

[[noreturn]] void try_and_exit(const std::function<void()>& compile, int success_report) {
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(SIGPROF, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const itimerval patience{.it_value = {.tv_usec = 500'000}};
  setitimer(ITIMER_PROF, &patience, nullptr);
  try {
    compile();
  } catch (const std::bad_alloc&) {
    _exit(1);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
  _exit(write(success_report, "", 1) == 1 ? 0 : 1);
}

void require_manageable_pattern(std::string_view flag, const std::function<void()>& compile) {
  // A pipe, since there is no status to wait for where SIGCHLD is ignored.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const Descriptor outcome(ends[0]);
  const pid_t child = fork();
  if (child == 0) try_and_exit(compile, ends[1]);
  close(ends[1]);
  if (child < 0) return;
  char byte = 0;
  const bool has_passed = TEMP_FAILURE_RETRY(read(outcome.get(), &byte, 1)) == 1;
  waitpid(child, nullptr, 0);
  if (has_passed) return;
  throw std::runtime_error(fmt::format(
      "the pattern of --{} is too complex to compile. Nest and repeat less in it.", flag));
}

}  // namespace

Pattern checked_pattern(std::string_view flag, const std::string& expression, PatternTies ties) {
  require_manageable_pattern(flag, [&] {
    compile_pattern(expression,
                    ties)(ties == PatternTies::perl ? "a_programs_name" : expression.substr(0, 20));
  });
  try {
    return compile_pattern(expression, ties);
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(fmt::format(
        "--{} '{}' is not a regular expression: {}. Put \\ before a sign that stands for itself.",
        flag, expression, error.what()));
  }
}

}  // namespace callsift
