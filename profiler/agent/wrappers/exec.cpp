// Follows the program into the programs that it runs, even if it empties their environment.
#include <alloca.h>
#include <fcntl.h>
#include <paths.h>
#include <spawn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "profiler/agent/exec/environment.hpp"
#include "profiler/agent/exec/environment_storage.hpp"
#include "profiler/agent/exec/next_program.hpp"
#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/program_memory.hpp"
#include "profiler/agent/signal/x86_64/processor_modes.hpp"
#include "profiler/agent/signal_claim.hpp"
#include "profiler/agent/waits/watched_call.hpp"
#include "profiler/protocol/entry.hpp"

CALLSIFT_NEXT(execve);
CALLSIFT_NEXT(execveat);
CALLSIFT_NEXT(execvpe);
CALLSIFT_NEXT(fexecve);
CALLSIFT_NEXT(popen);
CALLSIFT_NEXT(posix_spawn);
CALLSIFT_NEXT(posix_spawnp);
CALLSIFT_NEXT(system);

namespace callsift::agent {
namespace {

using Strings = char* const*;

enum class Where { in_place, in_a_child };

// If our two variables are what makes the arguments too long, the program runs without them.
template <class Run>
int run_with(const ChildEnvironment& child, Strings environment, Run run) {
  constexpr std::size_t kMostOnStack = 2048;
  const std::size_t size = child.storage_size();
  const EnvironmentStorage mapped(size > kMostOnStack ? size : 0);
  void* storage = size > kMostOnStack ? mapped.get() : alloca(size + 1);
  if (size == 0 || storage == nullptr) return run(environment);
  const int result = run(child.build(storage));
  return (result < 0 ? errno : result) == E2BIG ? run(environment) : result;
}

template <class Run>
int run_program(Where where, const char* path, Strings environment, Run run) {
  const PlainModes plain;
  // The call is then to fail as it does without us.
  if (ProgramMemory memory; (path != nullptr && !memory.can_read_string(path)) ||
                            (environment != nullptr && !memory.can_read_strings(environment))) {
    return run(environment);
  }
  const int program_errno = errno;
  const ChildEnvironment child(path, environment);
  const NextProgram next(where == Where::in_place, path, child.expects_agent());
  errno = program_errno;
  if (where == Where::in_a_child || (process.sampling.switches && is_vfork_child())) {
    leave_baton_for_program();
  } else if (ThreadState* thread = watched_thread()) {
    send_link_now(*thread);
  }
  const SignalsForExec signals(where == Where::in_place);
  const int result = run_with(child, environment, run);
  if (result != 0) next.withdraw();
  return result;
}

template <class Run>
int search_and_run_program(Where where, const char* name, Strings environment, Run run) {
  const PlainModes plain;
  if (!ProgramMemory().can_read_string(name)) return run(environment);
  protocol::PathBuffer buffer;
  const char* path = process.is_confined ? nullptr : protocol::find_on_path(name, buffer);
  return run_program(where, path, environment, run);
}

// libc starts the shell by an inner call, with `environ`. Other threads may be reading that, so it
// is replaced and never freed, rather than changed.
NextProgram prepare_for_shell() {
  const int program_errno = errno;
  const ChildEnvironment child(_PATH_BSHELL, environ);
  if (void* storage = child.storage_size() != 0 ? std::malloc(child.storage_size()) : nullptr) {
    __atomic_store_n(&environ, const_cast<char**>(child.build(storage)), __ATOMIC_RELEASE);
  }
  leave_baton_for_program();
  errno = program_errno;
  return {false, _PATH_BSHELL, child.expects_agent()};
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
  return run_program(Where::in_place, path, environment, [&](Strings changed) {
    return CALLSIFT_CALL_NEXT(execve)(path, arguments, changed);
  });
}

CALLSIFT_EXPORT int execveat(int folder, const char* path, Strings arguments, Strings environment,
                             int flags) noexcept {
  const bool is_absolute = ProgramMemory().can_read(path, 1) && path[0] == '/';
  const char* known = folder == AT_FDCWD || is_absolute ? path : nullptr;
  return run_program(Where::in_place, known, environment, [&](Strings changed) {
    return next_execveat.get<decltype(execveat)>()(folder, path, arguments, changed, flags);
  });
}

CALLSIFT_EXPORT int fexecve(int file, Strings arguments, Strings environment) noexcept {
  return run_program(Where::in_place, nullptr, environment, [&](Strings changed) {
    return CALLSIFT_CALL_NEXT(fexecve)(file, arguments, changed);
  });
}

CALLSIFT_EXPORT int execvpe(const char* name, Strings arguments, Strings environment) noexcept {
  return search_and_run_program(Where::in_place, name, environment, [&](Strings changed) {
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
  return run_program(Where::in_a_child, path, environment, [&](Strings changed) {
    return CALLSIFT_CALL_NEXT(posix_spawn)(child, path, actions, attributes, arguments, changed);
  });
}

CALLSIFT_EXPORT int posix_spawnp(pid_t* child, const char* name,
                                 const posix_spawn_file_actions_t* actions,
                                 const posix_spawnattr_t* attributes, Strings arguments,
                                 Strings environment) {
  return search_and_run_program(Where::in_a_child, name, environment, [&](Strings changed) {
    return CALLSIFT_CALL_NEXT(posix_spawnp)(child, name, actions, attributes, arguments, changed);
  });
}

CALLSIFT_EXPORT int system(const char* command) {
  prepare_for_shell();
  ThreadState* thread = watched_thread();
  if (thread == nullptr) return CALLSIFT_CALL_NEXT(system)(command);
  const CallSite site{next_system.get()};
  WatchedCall watched(*thread, site);
  const int status = CALLSIFT_CALL_NEXT(system)(command);
  if (!watched.stop()) return status;
  watched.take(shared_post(key_of(KeyOf::child_end, process.pid)), LinkKind::end);
  watched.conclude();
  return status;
}

CALLSIFT_EXPORT FILE* popen(const char* command, const char* mode) {
  const NextProgram shell = prepare_for_shell();
  FILE* pipe = CALLSIFT_CALL_NEXT(popen)(command, mode);
  if (pipe == nullptr) shell.withdraw();
  return pipe;
}

}  // namespace callsift::agent
