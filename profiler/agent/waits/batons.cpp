#include "profiler/agent/waits/batons.hpp"

#include <pthread.h>

#include "profiler/agent/signal/ring_writer.hpp"
#include "profiler/agent/waits/watched_call.hpp"

namespace callsift::agent {
namespace {

void send_link(ThreadState& thread, const protocol::Link& link) {
  if (current_mode() != protocol::Mode::sampling) return;
  const SignalsHeld held;
  send_once(*thread.slot, thread.path.pending);
  thread.path.pending = link;
  send_once(*thread.slot, thread.path.pending);
}

void pass_told_baton(ThreadState& thread, Post post) {
  send_link_now(thread);
  pass_baton(thread, post, read_cycle_counter());
}

}  // namespace

void send_link_now(ThreadState& thread) {
  if (current_mode() != protocol::Mode::sampling) thread.path.pending.resumed_at = 0;
  if (thread.path.pending.resumed_at == 0) return;
  const SignalsHeld held;
  send_once(*thread.slot, thread.path.pending);
}

bool is_in_convoy(ThreadState& thread, std::uint64_t waited, std::uint64_t now) {
  constexpr std::uint64_t kMemory = std::uint64_t{1} << 28;  // about 0.1 s
  constexpr std::uint64_t kPartOfTime = 5;
  PathAccount& path = thread.path;
  const std::uint64_t span = now - path.locks_counted_from;
  path.waited_for_locks += waited;
  const bool is_queueing = path.waited_for_locks * kPartOfTime >= std::min(span, kMemory + waited);
  if (span > kMemory) {
    path.waited_for_locks /= span / (kMemory / 2);
    path.locks_counted_from = now - kMemory / 2;
  }
  return is_queueing;
}

void send_collected(ThreadState& thread, std::uint32_t other, std::uint64_t began_at,
                    std::uint64_t now) {
  send_link(thread, {.resumed_at = now,
                     .began_at = began_at,
                     .left_at = now,
                     .travel = std::uint64_t{1} << Baton::kDelayBits,
                     .from = other,
                     .kind = LinkKind::end});
}

void leave_baton_for_child(Baton& baton) {
  baton.passed_at = 0;
  if (ThreadState* thread = watched_thread()) pass_told_baton(*thread, {&baton, 0});
}

void take_baton_of_creator(ThreadState& thread, const Baton& baton) {
  constexpr std::uint64_t kHeadStart = std::uint64_t{1} << 22;  // or any first wait were a convoy
  if (this_thread.watched == nullptr) return;
  const std::uint64_t now = read_cycle_counter();
  thread.path = {.locks_counted_from = now - kHeadStart};
  if (baton.passed_at == 0) return;
  take_baton(thread, baton, LinkKind::start, std::min(baton.passed_at.load(), now), now);
  thread.path.waker = 0;
  send_link_now(thread);
}

void leave_baton_for_program() {
  if (ThreadState* thread = watched_thread()) {
    pass_told_baton(*thread, shared_post(key_of(KeyOf::spawn, process.pid)));
  }
}

void take_baton_of_parent(ThreadState& thread) {
  if (this_thread.watched == nullptr) return;
  const Post post = shared_post(key_of(KeyOf::spawn, process.parent_pid));
  if (time_passed(post) != 0) take_baton_of_creator(thread, *post.baton);
}

void leave_baton_for_joiner(ThreadState& thread) {
  send_once(*thread.slot, thread.path.pending);
  pass_baton(thread, post_in(private_batons, key_of(KeyOf::thread_end, pthread_self())),
             read_cycle_counter());
}

void leave_baton_for_parent() {
  ThreadState* thread = watched_thread();
  if (thread == nullptr) return;
  const std::uint64_t now = read_cycle_counter();
  send_link(*thread, {.resumed_at = now,
                      .began_at = now,
                      .left_at = now,
                      .from = static_cast<std::uint32_t>(thread->tid),
                      .kind = LinkKind::exit});
  pass_baton(*thread, shared_post(key_of(KeyOf::child_end, process.parent_pid)), now);
}

}  // namespace callsift::agent
