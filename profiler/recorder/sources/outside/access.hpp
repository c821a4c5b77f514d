// What the system lets us see of a process from outside, found by trying.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string>

namespace callsift {

/// Why perf events cannot be opened even on our own processes, as a clause that names the way out.
const std::optional<std::string>& perf_refusal();

/// Whether a perf clock may fire while its thread is in the kernel.
bool may_sample_kernel();

/// Why it may not, as a clause that names the way out.
std::optional<std::string> kernel_time_refusal();

/// Why `--kernel` would not work, as a clause that names the way out.
std::optional<std::string> kernel_refusal();

/// Why the process's memory and system calls cannot be read, as a clause that names the way out.
std::optional<std::string> memory_refusal(pid_t pid);

/// The process that `id`, a process's or a thread's, stands for. Throws std::runtime_error, with
/// the cause and the way out, if it cannot be sampled.
pid_t attachable_process(pid_t id);

/// The same, but throws only for what no setting would mend: an ID that stands for no running
/// program, or for callsift itself.
pid_t running_process(pid_t id);

/// Why that process cannot be sampled, in sentences that end with the way out.
std::optional<std::string> sampling_refusal(pid_t pid);

/// The largest ring, of `wanted` bytes or a half, a quarter and so on, of which `count` can be
/// locked in memory just now; or 0.
std::size_t lockable_ring_size(std::size_t wanted, std::size_t count);

}  // namespace callsift
