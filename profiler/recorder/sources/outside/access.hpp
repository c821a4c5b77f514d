// What the system lets us see of a process from outside, found by trying.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace callsift {

/// Why perf events cannot be opened even on our own processes, as a clause that names the way out.
const std::optional<std::string>& perf_refusal();

/// Whether a perf clock may fire while its thread is in the kernel.
bool may_sample_kernel();

/// Why `--kernel` would not work, as a clause that names the way out.
std::optional<std::string> kernel_refusal();

/// Why the process's memory and system calls cannot be read, as a clause that names the way out.
std::optional<std::string> memory_refusal(pid_t pid);

/// The process that `id`, a process's or a thread's, stands for. Throws std::runtime_error, with the
/// cause and the way out, if it cannot be sampled.
pid_t attachable_process(pid_t id);

}  // namespace callsift
