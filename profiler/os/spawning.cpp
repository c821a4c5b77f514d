#include "profiler/os/spawning.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <array>

#include "profiler/os/cpu_list.hpp"
#include "profiler/os/kernel_files.hpp"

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

}  // namespace

ForkedCall::ForkedCall(const std::function<std::int64_t()>& call) noexcept {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  result_ = Descriptor(ends[0]);
  const Descriptor childs_end(ends[1]);
  pid_ = fork();
  if (pid_ != 0) return;
  const std::int64_t result = call();
  _exit(write(childs_end.get(), &result, sizeof result) == sizeof result ? 0 : 1);
}

std::optional<std::int64_t> ForkedCall::result() const {
  std::int64_t result = 0;
  const ssize_t size = TEMP_FAILURE_RETRY(read(result_.get(), &result, sizeof result));
  return size == sizeof result ? std::optional(result) : std::nullopt;
}

void ForkedCall::reap() const {
  if (pid_ > 0) TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

LaunchError::LaunchError(const std::string& program, int error)
    : runtime_error(explain(program, error)), status_(error == ENOENT ? 127 : 126) {}

int become_program(const std::vector<std::string>& command,
                   const std::optional<cpu_set_t>& affinity) {
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) {
    arguments[i] = const_cast<char*>(command[i].c_str());
  }
  if (pin_to(affinity)) execvp(arguments[0], arguments.data());
  return errno;
}

void reserve_standard_descriptors() {
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

void close_inherited_files() {
  const Descriptor nowhere(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int number : numbered_entries("/proc/self/fd")) {
    // Ours are all closed on `exec`.
    if (number != STDERR_FILENO && fcntl(number, F_GETFD) == 0) dup2(nowhere.get(), number);
  }
}

}  // namespace callsift
