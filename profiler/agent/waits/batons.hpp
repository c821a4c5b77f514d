// Follows every wake without recording each. A waker leaves a baton at the object, and the woken
// thread takes it. If that thread wakes another before anything of it was sampled, it passes the
// same baton on. So the recorder hears one link for each sample, and the chain is still whole.
#pragma once

#include "profiler/agent/signal/thread_state.hpp"
#include "profiler/agent/waits/wait_table.hpp"

namespace callsift::agent {

using protocol::Baton;
using protocol::LinkKind;

/// Where the baton of one object lies, and the tag that tells it from others at that place.
struct Post {
  Baton* baton;
  std::uint64_t tag;
};

inline constinit std::array<Baton, protocol::kTableEntries> private_batons{};

inline Post post_in(std::span<Baton, protocol::kTableEntries> table, std::uint64_t key) {
  return {&table[protocol::place_of(key)], protocol::scatter(key) >> 32 & 0xfffff};
}
inline Post shared_post(std::uint64_t key) { return post_in(session_table->batons, key); }
inline Post post_of(const Object& object) {
  return object.key != 0 ? shared_post(object.key) : post_in(private_batons, object.address);
}

/// Holds signals meanwhile.
[[gnu::cold]] void send_link_now(ThreadState& thread);

[[gnu::always_inline]] inline void pass_baton(ThreadState& thread, Post post, std::uint64_t now) {
  // About 0.7 ms. A longer stretch may hold a wait that only the recorder sees.
  constexpr std::uint64_t kLongestUntold = std::uint64_t{1} << 21;
  const protocol::Link& link = thread.path.pending;
  if (link.resumed_at != 0 && now - link.resumed_at > kLongestUntold) [[unlikely]]
    send_link_now(thread);
  const bool is_told = link.resumed_at == 0;
  const auto self = static_cast<std::uint64_t>(thread.tid);
  Baton& baton = *post.baton;
  baton.left_at.store(is_told ? now : link.left_at, std::memory_order_relaxed);
  baton.travel.store(is_told ? 0 : link.travel, std::memory_order_relaxed);
  baton.names.store(
      (post.tag << Baton::kThreadBits | self) << Baton::kThreadBits | (is_told ? self : link.from),
      std::memory_order_relaxed);
  baton.passed_at.store(now, std::memory_order_release);
}

/// When the object's baton was last passed, or 0.
[[gnu::always_inline]] inline std::uint64_t time_passed(Post post) {
  const std::uint64_t passed_at = post.baton->passed_at.load(std::memory_order_acquire);
  const std::uint64_t names = post.baton->names.load(std::memory_order_relaxed);
  return names >> 2 * Baton::kThreadBits == post.tag ? passed_at : 0;
}

/// The thread waited from `began_at` until `now`, for whoever left the baton.
[[gnu::always_inline]] inline void take_baton(ThreadState& thread, const Baton& baton,
                                              LinkKind kind, std::uint64_t began_at,
                                              std::uint64_t now) {
  constexpr std::uint64_t kThreadMask = (std::uint64_t{1} << Baton::kThreadBits) - 1;
  const std::uint64_t names = baton.names.load(std::memory_order_relaxed);
  const std::uint64_t woken_at =
      std::clamp(baton.passed_at.load(std::memory_order_relaxed), began_at, now);
  protocol::Link& link = thread.path.pending;
  link.resumed_at = 0;  // so that a sample meanwhile sends no half of it
  std::atomic_signal_fence(std::memory_order_seq_cst);
  link.began_at = began_at;
  link.left_at = baton.left_at.load(std::memory_order_relaxed);
  link.travel = baton.travel.load(std::memory_order_relaxed) + (now - woken_at) +
                (std::uint64_t{1} << Baton::kDelayBits);
  link.from = names & kThreadMask;
  link.kind = kind;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  link.resumed_at = now;
  thread.path.waker = names >> Baton::kThreadBits & kThreadMask;
  thread.path.was_woken_in_poll = false;
}

/// A thread that is woken on its waker's CPU often runs at once, inside the waker's call. It gives
/// the baton back here when it next waits.
inline Post post_of_return(std::uint64_t tid) {
  return shared_post(tid << 8 | static_cast<std::uint64_t>(KeyOf::return_to));
}

/// Whether the thread has lately spent so much time in waits for locks, this one included, that the
/// queue is what holds it back. Otherwise it met the holder by chance.
bool is_in_convoy(ThreadState& thread, std::uint64_t waited, std::uint64_t now);

/// Tells the recorder at once that the thread has collected another, or a process.
void send_collected(ThreadState& thread, std::uint32_t other, std::uint64_t began_at,
                    std::uint64_t now);

// The beginnings and ends of threads and processes.

/// For a thread or a process that the calling thread is about to start.
void leave_baton_for_child(Baton& baton);
void take_baton_of_creator(ThreadState& thread, const Baton& baton);
/// The same for a program that is started without `fork`.
void leave_baton_for_program();
void take_baton_of_parent(ThreadState& thread);

/// Signals must be held.
void leave_baton_for_joiner(ThreadState& thread);
void leave_baton_for_parent();

}  // namespace callsift::agent
