// What the agent knows of its process. Written while no other thread runs: at start-up, and in a
// fork child.
#pragma once

#include <link.h>

#include "profiler/agent/signal/system_call.hpp"
#include "profiler/protocol/handshake.hpp"
#include "profiler/protocol/shared_memory.hpp"

namespace callsift::agent {

/// glibc's `dl_find_object`, which its headers lack before 2.35.
struct FoundObject {
  std::uint64_t flags;
  std::uint64_t begin;
  std::uint64_t end;
  const link_map* link;
  std::array<std::uint64_t, 8> rest;
};

struct ProcessState {
  /// Points into a page that the kernel wipes in every fork child, however it was made, so that no
  /// child writes to its parent's rings.
  protocol::Header** shared = nullptr;
  bool forks_wipe_shared = false;  // not before Linux 4.14, where only `owns_this_memory` tells
  protocol::Sampling sampling;
  long pid = 0;
  long parent_pid = 0;  // with switches, as it was at the start
  SignalMask claimed_signals = 0;
  std::uint64_t fiber_root = 0;
  bool can_unwind = false;
  std::atomic<std::uint8_t> interpreters{0};  // copies of Python that can be read
  /// A seccomp filter would end the program for one of our system calls, so we make no more.
  std::atomic<bool> is_confined{false};
  std::atomic<bool> may_not_open_clocks{false};
  std::atomic<bool> kernel_may_copy{false};  // `process_vm_readv` works, and no filter watches it
  std::atomic<std::size_t> threads{0};       // that have a state of ours
  std::atomic<bool> signalfd_reads_ticks{false};

  // libc's own, not whatever stands in front of them.
  decltype(&::clock_gettime) clock_gettime = nullptr;
  std::uint64_t syscall_function = 0;
  int (*find_object)(std::uint64_t address, FoundObject*) = nullptr;

  // For finding libraries where there is no `find_object`.
  r_debug* debugger_view = nullptr;
  std::uint64_t first_unloadable_link = 0;  // all before it in the loader's list are permanent
  std::uint64_t loader_data = 0;
};

extern constinit ProcessState process;

/// Null unless this process is being recorded.
inline protocol::Header* shared_header() {
  return process.shared != nullptr ? *process.shared : nullptr;
}

inline int tick_signal() { return static_cast<int>(process.sampling.tick_signal); }
inline int perf_signal() { return number_of(process.sampling.perf_signal); }

inline protocol::Mode current_mode() {
  const protocol::Header* header = shared_header();
  return header != nullptr && !process.is_confined.load(std::memory_order_relaxed)
             ? header->mode.load(std::memory_order_relaxed)
             : protocol::Mode::finished;
}

/// False in a `vfork` child, which runs in its parent's memory and must leave it alone.
inline bool owns_this_memory() {
  return !process.is_confined && system_call(SYS_getpid) == process.pid;
}

/// Any other child finds the shared page wiped.
inline bool is_vfork_child() {
  return shared_header() != nullptr && !process.is_confined && !owns_this_memory();
}

inline void report(protocol::Trouble trouble) {
  if (protocol::Header* header = shared_header()) {
    header->troubles[static_cast<std::size_t>(trouble)].fetch_add(1, std::memory_order_relaxed);
  }
}

inline std::uint64_t now_ns() {
  timespec time{};
  process.clock_gettime(CLOCK_MONOTONIC, &time);
  return to_ns(time);
}

}  // namespace callsift::agent
