// What each of the program's descriptors leads to. The kernel is asked once, at its first use.
#pragma once

#include "profiler/agent/waits/batons.hpp"

namespace callsift::agent {

/// Threads that race to fill one in write the same.
struct alignas(16) Opened {
  std::uint32_t inode = 0;
  // The keys of what arrives on it, and of what it sends; 0 if no thread is at its other end. Each
  // plus 1 is that of the room which a reader makes.
  std::uint32_t inbound = 0;
  std::uint32_t outbound = 0;
  std::uint16_t channel = 0;  // 0 until it has been used
  protocol::Cause cause = protocol::Cause::unknown;
  bool is_locked = false;
};

inline constinit std::array<Opened, 16384> descriptors{};

/// A descriptor gets a name of its own only while that is cheap, unless it `matters`.
[[gnu::cold]] Opened look_up(unsigned descriptor, bool matters);

inline Opened opened(unsigned descriptor) {
  const bool is_known = descriptor < descriptors.size() && descriptors[descriptor].channel != 0;
  return is_known ? descriptors[descriptor] : look_up(descriptor, false);
}

/// Now and then, since libc and raw system calls can replace a descriptor unseen.
Opened look_up_again(unsigned descriptor);

/// Just before they are closed or replaced, which wakes whoever waits at their other ends.
void forget_descriptors(unsigned first, unsigned last);
/// In a fork child, whose channels begin afresh.
void forget_channels();

void note_socket_pair(int one, int other);
/// Before `connect` to that `sockaddr`.
void leave_baton_for_listener(ThreadState& thread, std::uint64_t address, std::size_t size);

/// `poll` does not say who woke it. The descriptor that the thread turns to next does.
void explain_last_poll(ThreadState& thread, Post post);

/// Its address is its channel.
Object lock_on(unsigned descriptor);
void note_locked(ThreadState& thread, unsigned descriptor, const Object& lock);

}  // namespace callsift::agent
