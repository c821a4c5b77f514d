#include "profiler/recorder/sources/agent/agent_notes.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "profiler/binaries/symbol_advice.hpp"
#include "profiler/os/proc_numbers.hpp"
#include "profiler/recorder/sources/installed_files.hpp"

namespace callsift {
namespace {

bool can_rebuild(std::string_view program) {
  const std::string name(program);
  protocol::PathBuffer buffer;
  const char* const path = protocol::find_on_path(name.c_str(), buffer);
  std::error_code missing;
  const std::string real = std::filesystem::canonical(path != nullptr ? path : name, missing);
  return looks_own(missing ? name : real);
}

}  // namespace

std::vector<std::string> describe(const KernelTrials& kernel, bool switches) {
  std::vector<std::string> limits;
  if (!kernel.tick_limit.empty()) limits.push_back(kernel.tick_limit);
  if (!can_find_processes()) {
    limits.emplace_back(
        "/proc is that of another PID namespace, so no process could be looked at: time waiting "
        "for a CPU, and waits outside the C library's usual calls, are unknown. Mount this "
        "namespace's own, as `unshare --mount-proc` does.");
  } else if (switches && !kernel.counts_time_runnable) {
    limits.push_back(
        fmt::format("This system {}has no /proc/PID/schedstat. So waiting for a CPU counts as "
                    "blocked, and only "
                    "waits in the C library's usual calls have stacks.",
                    kernel.counts_switches ? "" : "counts no context switches, and "));
  }
  return limits;
}

std::string describe_unheard(std::uint64_t processes) {
  return fmt::format(
      "At least {} not profiled, having never reported. That happens to those that start after "
      "callsift has long been stopped or starved, that end while they are loading, or whose "
      "sandbox hides the network, /tmp, /dev/shm and /var/tmp.",
      processes == 1 ? "1 process was" : fmt::format("{} processes were", processes));
}

std::string describe(protocol::Trouble trouble, std::string_view process) {
  using enum protocol::Trouble;
  switch (trouble) {
    case no_libunwind:
      return fmt::format(
          "'{}' has no stacks, since it could not use '{}'. That must be libunwind 1.6 or later: "
          "install it, or callsift, again.",
          process, libunwind_path());
    case thread_without_slot:
      return fmt::format(
          "Some threads of '{}' were not sampled: it had more than {} at once, or no memory left.",
          process, protocol::kMaxSlots);
    case thread_without_timer:
      return fmt::format(
          "Some threads of '{}' were not sampled, as there were no timers to spare. Raise the "
          "limit on pending signals (ulimit -i).",
          process);
    case thread_without_perf_clock:
      return fmt::format(
          "Some threads of '{}' were sampled only at the kernel's tick. A faster clock needs two "
          "free descriptors for a moment, two pages of locked memory (raise ulimit -l), and no "
          "seccomp filter against perf_event_open.",
          process);
    case too_many_modules:
      return fmt::format("'{}' loaded more than {} libraries. Code in later ones has no name.",
                         process, protocol::kMaxModules);
    case confined:
      return fmt::format(
          "'{}' installed a seccomp filter, or syscall user dispatch, that would have killed it "
          "for our system calls, so it "
          "and its later children were not sampled from then on. Turn its sandbox off.",
          process);
    case child_out_of_reach:
      return fmt::format(
          "A child of '{}' could not reach the recorder, and was not profiled. It needs two free "
          "descriptors, local sockets, and either callsift's network namespace or a view of /tmp, "
          "/dev/shm or /var/tmp.",
          process);
    case waits_in_a_ring:
      return fmt::format(
          "A thread of '{}' waits in io_uring, where a sample would end the wait. From then on, "
          "its time in the kernel has no stack, and shows as [unsampled].",
          process);
    case child_unheard:
      return describe_unheard(1);
    case thinned:
    case count:
      break;
  }
  return fmt::format(
      "Sampling took over a twentieth of a thread's time in '{}', so it was thinned out. The "
      "samples that were kept weigh more.",
      process);
}

std::string describe(protocol::Obstacle obstacle, std::string_view program) {
  const auto because = [&](std::string_view reason) {
    return fmt::format("'{}' was not profiled: {}.", program, reason);
  };
  const auto because_of_build = [&](std::string_view reason, std::string_view advice) {
    return can_rebuild(program) ? fmt::format("{} {}.", because(reason), advice) : because(reason);
  };
  using enum protocol::Obstacle;
  switch (obstacle) {
    case static_link:
      return because_of_build("it is statically linked, so no library can be preloaded into it",
                              "Link it dynamically (for Go, with cgo)");
    case raised_privileges:
      return because(
          "it is set-user-ID or set-group-ID, so the loader ignores LD_PRELOAD. Profile a copy "
          "without that bit, or run callsift as its owner");
    case other_architecture:
      return because_of_build("it is a 32-bit program, or one for another processor",
                              "Build it for x86-64");
    case other_libc:
      return because_of_build("it uses musl", "Build it against glibc 2.17 or later");
    case old_libc:
      return because("it runs on a glibc that is too old. Run it on glibc 2.17 or later");
    case no_libc:
      return because_of_build("it does not use the C library",
                              "Link it with libc (for Go, with cgo)");
    case agent_out_of_reach:
      return because(
          "it cannot read libcallsift.so, being under another user or another root folder. "
          "Install callsift where it can");
    case none:
      break;
  }
  return because(
      "libcallsift.so never reported from inside it. It may have ended while it was loading, have "
      "file capabilities, be denied local sockets, or be in a sandbox that hides the network, "
      "/tmp, /dev/shm and /var/tmp. Run callsift where it runs, with the rights that it has");
}

}  // namespace callsift
