// Follows the program into the programs that it runs, even if it empties their environment.
#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>

#include "profiler/agent/environment.hpp"
#include "profiler/agent/next.hpp"
#include "profiler/agent/signal_claim.hpp"
#include "profiler/protocol/entry.hpp"

CALLSIFT_NEXT(execve);
CALLSIFT_NEXT(execveat);
CALLSIFT_NEXT(execvpe);
CALLSIFT_NEXT(fexecve);
CALLSIFT_NEXT(posix_spawn);
CALLSIFT_NEXT(posix_spawnp);

namespace callsift::agent {
namespace {

using Strings = char* const*;

template <class Run>
int run_program(const char* path, Strings environment, Run run) {
  const int program_errno = errno;
  const ChildEnvironment child(path, environment);
  errno = program_errno;
  const MaskForExec mask;
  return run(child.build(alloca(child.storage_size() + 1)));
}

template <class Run>
int search_and_run_program(const char* name, Strings environment, Run run) {
  protocol::PathBuffer path;
  return run_program(protocol::find_on_path(name, path), environment, run);
}

// Gathers the arguments of the `execl` family, and leaves `rest` just past their closing null.
template <class Run>
int with_argument_list(const char* first, va_list& rest, Run run) {
  std::size_t count = 1;
  va_list counting;
  va_copy(counting, rest);
  for (const char* argument = first; argument != nullptr; ++count) {
    argument = va_arg(counting, const char*);
  }
  va_end(counting);
  auto** arguments = static_cast<char**>(alloca(count * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (std::size_t index = 1; index < count; ++index) arguments[index] = va_arg(rest, char*);
  const int result = run(arguments);
  va_end(rest);
  return result;
}

}  // namespace

CALLSIFT_EXPORT int execve(const char* path, Strings arguments, Strings environment) noexcept {
  return run_program(path, environment, [&](Strings changed) {
    return CALLSIFT_CALL_NEXT(execve)(path, arguments, changed);
  });
}

CALLSIFT_EXPORT int execveat(int folder, const char* path, Strings arguments, Strings environment,
                             int flags) noexcept {
  const char* known = folder == AT_FDCWD || path[0] == '/' ? path : nullptr;
  return run_program(known, environment, [&](Strings changed) {
    return CALLSIFT_CALL_NEXT(execveat)(folder, path, arguments, changed, flags);
  });
}

CALLSIFT_EXPORT int fexecve(int file, Strings arguments, Strings environment) noexcept {
  return run_program(nullptr, environment, [&](Strings changed) {
    return CALLSIFT_CALL_NEXT(fexecve)(file, arguments, changed);
  });
}

CALLSIFT_EXPORT int execvpe(const char* name, Strings arguments, Strings environment) noexcept {
  return search_and_run_program(name, environment, [&](Strings changed) {
    return CALLSIFT_CALL_NEXT(execvpe)(name, arguments, changed);
  });
}

CALLSIFT_EXPORT int execv(const char* path, Strings arguments) noexcept {
  return execve(path, arguments, environ);
}

CALLSIFT_EXPORT int execvp(const char* name, Strings arguments) noexcept {
  return execvpe(name, arguments, environ);
}

CALLSIFT_EXPORT int execl(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  return with_argument_list(first, rest, [&](Strings all) { return execv(path, all); });
}

CALLSIFT_EXPORT int execlp(const char* name, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  return with_argument_list(first, rest, [&](Strings all) { return execvp(name, all); });
}

CALLSIFT_EXPORT int execle(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  return with_argument_list(first, rest,
                            [&](Strings all) { return execve(path, all, va_arg(rest, Strings)); });
}

CALLSIFT_EXPORT int posix_spawn(pid_t* child, const char* path,
                                const posix_spawn_file_actions_t* actions,
                                const posix_spawnattr_t* attributes, Strings arguments,
                                Strings environment) {
  return run_program(path, environment, [&](Strings changed) {
    return CALLSIFT_CALL_NEXT(posix_spawn)(child, path, actions, attributes, arguments, changed);
  });
}

CALLSIFT_EXPORT int posix_spawnp(pid_t* child, const char* name,
                                 const posix_spawn_file_actions_t* actions,
                                 const posix_spawnattr_t* attributes, Strings arguments,
                                 Strings environment) {
  return search_and_run_program(name, environment, [&](Strings changed) {
    return CALLSIFT_CALL_NEXT(posix_spawnp)(child, name, actions, attributes, arguments, changed);
  });
}

}  // namespace callsift::agent
