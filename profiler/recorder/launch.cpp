#include "profiler/recorder/launch.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <filesystem>

#include "profiler/protocol/session_text.hpp"
#include "profiler/recorder/sink/journal.hpp"

namespace callsift {
namespace {

std::string explain(const std::string& program, int error) {
  std::error_code ignored;
  const bool is_path = program.find('/') != std::string::npos;
  const bool exists_here = std::filesystem::exists(program, ignored);
  std::string reason = std::generic_category().message(error);
  if (error == ENOENT && !exists_here) {
    reason = is_path ? "there is no such file" : "it was not found in PATH";
  } else if (error == ENOENT) {
    reason = is_path
                 ? "its interpreter, or the loader that it names, was not found"
                 : fmt::format("it was not found in PATH. For the one here, type ./{}", program);
  } else if (error == EACCES) {
    reason = std::filesystem::is_directory(program, ignored)
                 ? "it is a folder"
                 : "it is not executable (permission denied). Check its mode, and chmod +x it";
  }
  return fmt::format("cannot run '{}': {}.", program, reason);
}

void put_agent_in_environment(const protocol::Ticket& ticket, const protocol::Terms& terms) {
  std::string list = terms.preload.data();
  const char* inherited = std::getenv("LD_PRELOAD");
  for (std::string_view rest = inherited != nullptr ? inherited : ""; !rest.empty();) {
    const std::string_view entry = protocol::take_preload_entry(rest);
    if (!entry.empty() && !entry.ends_with("libcallsift.so")) list += fmt::format(":{}", entry);
  }
  setenv("LD_PRELOAD", list.c_str(), 1);
  setenv(protocol::kSessionVariable, to_text(ticket, terms).data(), 1);
}

void let_go_of_inherited_descriptors() {
  const Descriptor nowhere(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int number = std::stoi(entry.path().filename());
    // Ours are all closed on `exec`.
    if (number != STDERR_FILENO && fcntl(number, F_GETFD) == 0) dup2(nowhere.get(), number);
  }
}

}  // namespace

LaunchError::LaunchError(const std::string& program, int error)
    : runtime_error(explain(program, error)), status_(error == ENOENT ? 127 : 126) {}

void reserve_standard_descriptors() {
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

std::vector<char*> exec_arguments(const std::vector<std::string>& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  return arguments;
}

void run_unprofiled(const std::vector<std::string>& command,
                    const std::optional<cpu_set_t>& affinity) {
  const std::vector<char*> arguments = exec_arguments(command);
  if (!affinity || sched_setaffinity(0, sizeof *affinity, &*affinity) == 0) {
    execvp(arguments[0], arguments.data());
  }
  throw LaunchError(command.front(), errno);
}

Launched launch(const std::vector<std::string>& command, const protocol::Ticket& ticket,
                const protocol::Terms& terms, const SignalRelay& relay,
                const std::optional<cpu_set_t>& affinity) {
  std::vector<char*> arguments = exec_arguments(command);
  protocol::PathBuffer buffer;
  Launched launched;
  if (const char* path = protocol::find_on_path(arguments[0], buffer)) {
    launched.obstacle = protocol::find_obstacle(path);
  }
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot start the program");
  const Descriptor failures(ends[0]);
  {
    const Descriptor failure_report(ends[1]);
    launched.start_ns = monotonic_ns();
    launched.pid = fork();
    if (launched.pid < 0) throw_errno("cannot start the program");
    if (launched.pid == 0) {
      if (!objects_to_preload(launched.obstacle)) put_agent_in_environment(ticket, terms);
      relay.restore();
      if (!affinity || sched_setaffinity(0, sizeof *affinity, &*affinity) == 0) {
        execvp(arguments[0], arguments.data());
      }
      const int error = errno;
      _exit(write(failure_report.get(), &error, sizeof error) < 0 ? 126 : 127);
    }
  }
  if (int error = 0; read(failures.get(), &error, sizeof error) == sizeof error) {
    waitpid(launched.pid, nullptr, 0);
    throw LaunchError(command.front(), error);
  }
  let_go_of_inherited_descriptors();
  return launched;
}

}  // namespace callsift
