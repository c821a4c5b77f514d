// What the system call in which a thread is blocked says of its wait.
#pragma once

#include "profiler/os/proc_files.hpp"

namespace callsift {

struct BlockedCall {
  Cause cause = Cause::unknown;
  std::optional<WaitKind> kind;  // of a call on a descriptor
  std::string name;              // and what that leads to
  pid_t joined = 0;              // the thread that it waits for, if this is a join
};

// `call` holds its number and six arguments, or -1 for a fault; then two more numbers.

BlockedCall describe_call(Task task, std::span<const std::uint64_t> call);
bool is_futex_wait(std::span<const std::uint64_t> call);

}  // namespace callsift
