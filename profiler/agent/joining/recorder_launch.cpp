#include "profiler/agent/joining/recorder_launch.hpp"

#include <alloca.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "profiler/agent/exec/environment.hpp"
#include "profiler/agent/joining/recorder_link.hpp"
#include "profiler/agent/libc/symbols.hpp"
#include "profiler/agent/signal/thread_state.hpp"
#include "profiler/agent/x86_64/machine_code.hpp"
#include "profiler/protocol/descriptors.hpp"
#include "profiler/protocol/entry.hpp"

namespace callsift::agent {
namespace {

constexpr std::size_t kCloneStackSize = 8192;

struct Launch {
  const char* program;
  char** environment;
  long listener;
  alignas(16) std::array<std::array<char, kCloneStackSize>, 2> stacks;
};

bool find_recorder(protocol::PathBuffer& path) {
  if (CALLSIFT_LIBC(realpath)(library_name(), path.data()) == nullptr) return false;
  char* name = std::strrchr(path.data(), '/') + 1;
  // Installed, or else in the build folder.
  for (const char* relative : {CALLSIFT_LIBDIR_TO_BINDIR "/callsift", "callsift"}) {
    std::snprintf(name, path.end() - name, "%s", relative);
    if (system_call(SYS_access, path.data(), X_OK) == 0) return true;
  }
  return false;
}

int become_recorder(void* argument) {
  const Launch& launch = *static_cast<Launch*>(argument);
  system_call(SYS_setsid);  // out of reach of the terminal's Ctrl-C
  system_call(SYS_dup2, launch.listener, protocol::kListenerDescriptor);
  system_call(SYS_fcntl, protocol::kListenerDescriptor, F_SETFD, 0);
  // Before `exec`, so that by the time the program goes on, nobody else holds its pipes.
  protocol::close_descriptors_from(protocol::kListenerDescriptor + 1);
  for (int standard = 0; standard < 3; ++standard) {
    system_call(SYS_close, standard);
    system_call(SYS_open, "/dev/null", O_RDWR);
  }
  const std::array<const char*, 3> arguments{"callsift", protocol::kServeCommand, nullptr};
  system_call(SYS_execve, launch.program, arguments.data(), launch.environment);
  return 1;
}

// Exits at once, and leaves the recorder an orphan.
int become_recorders_parent(void* argument) {
  auto& launch = *static_cast<Launch*>(argument);
  clone_and_run(become_recorder, launch.stacks[1].end(), CLONE_VM | CLONE_VFORK | SIGCHLD,
                argument);
  return 0;
}

}  // namespace

bool launch_recorder(protocol::Ticket& ticket) {
  protocol::PathBuffer program;
  const int listener = open_listener(ticket);
  // Even if we fail, so that the program's children do not each try again.
  set_variable(protocol::kSessionVariable, to_text(ticket).data());
  if (listener < 0) {
    say("callsift: not profiling: this process may not open a local socket.\n");
    return false;
  }
  const bool found = find_recorder(program);
  if (found) {
    std::size_t count = 0;
    while (environ[count] != nullptr) ++count;
    auto** environment = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
    char** out = environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      if (value_of(*entry, "LD_PRELOAD") == nullptr) *out++ = *entry;
    }
    *out = nullptr;

    const SignalsHeld held;
    Launch launch{program.data(), environment, listener};
    // With no exit signal, it raises no SIGCHLD, and a plain `wait` never sees it.
    const long intermediate = clone_and_run(become_recorders_parent, launch.stacks[0].end(),
                                            CLONE_VM | CLONE_VFORK, &launch);
    if (intermediate > 0) system_call(SYS_wait4, intermediate, 0, __WCLONE, 0);
  } else {
    say("callsift: not profiling: the callsift program is not where libcallsift.so expects it. "
        "Preload the library from where it was installed or unpacked.\n");
  }
  system_call(SYS_close, listener);
  return found;
}

}  // namespace callsift::agent
