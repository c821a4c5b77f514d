// For the agent's start, which comes before the constructors of other preloaded libraries. While
// this lives, the wrappers that the agent itself calls pass theirs by, since they may not be ready.
#pragma once

#include <algorithm>
#include <array>

#include "profiler/agent/libc/next.hpp"
#include "unwinder/dynamic_section.hpp"

namespace callsift::agent {

class StraightToLibc {
 public:
  StraightToLibc() { point_at(find_in_libc); }
  StraightToLibc(const StraightToLibc&) = delete;
  StraightToLibc& operator=(const StraightToLibc&) = delete;
  ~StraightToLibc() { point_at(find_after_agent); }

 private:
  static void point_at(void* (*find)(const char*)) {
    constexpr std::array kNames{"mmap", "mmap64", "mprotect", "mremap", "munmap", "syscall"};
    for (NextFunction& function : next_functions()) {
      const auto matches = [&](const char* name) {
        return unwinder::is_same_name(name, function.name);
      };
      if (std::ranges::any_of(kNames, matches)) function.address = find(function.name);
    }
  }
};

}  // namespace callsift::agent
