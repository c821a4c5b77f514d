// Turns a forked copy of callsift into a program that pays for none of it.
//
// `exec` carries the old image's peak memory over into the new one's, and freeing that image takes
// as long as a short program does. So the child first unmaps all but a few pages, and resets its
// peak. With libc gone, its last steps are a list of system calls that was made beforehand.
#pragma once

#include <sys/resource.h>

#include <chrono>
#include <functional>
#include <span>

#include "profiler/os/cpu_list.hpp"

namespace callsift {

/// What the child had used just before `exec`. That is ours, and not the program's.
struct UsedBeforeExec {
  std::chrono::steady_clock::time_point time;
  rusage counts{};
  double runnable_s = 0;
};

/// Holds memory that parent and child share.
class CleanExec {
 public:
  /// Each of `environment` is NAME=VALUE. Throws std::system_error.
  CleanExec(const std::string& path, const std::vector<std::string>& arguments,
            const std::vector<std::string>& environment);
  CleanExec(const CleanExec&) = delete;
  CleanExec& operator=(const CleanExec&) = delete;
  ~CleanExec();

  /// Forks, and returns the child, which calls `prepare` first. Throws std::system_error.
  pid_t start(const std::function<void()>& prepare, const std::optional<cpu_set_t>& affinity) const;

  /// Once the child has ended. The error is 0 if the program started.
  int error() const;
  UsedBeforeExec used_before() const;

 private:
  struct Shared;

  /// In the child. Returns only if it fails with libc still there, and then errno says why.
  void become_program() const;

  std::span<std::byte> memory_;
  Shared* shared_ = nullptr;  // at its start
};

}  // namespace callsift
