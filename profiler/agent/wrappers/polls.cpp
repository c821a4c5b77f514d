// Wraps the calls in which a thread waits for any of several things, for a connection, or only for
// time to pass.
#include <poll.h>

#include <cerrno>

#include "profiler/agent/waits/descriptors.hpp"
#include "profiler/agent/waits/turns.hpp"
#include "profiler/agent/waits/watching.hpp"

namespace callsift::agent {
namespace {

using protocol::Cause;

// Inlined, so that its frame lies as deep as the caller's.
[[gnu::always_inline]] inline Word polling(ThreadState& thread, const Asked& call, Poller poller,
                                           bool has_list) {
  const CallSite site{call.function};
  WatchedCall watched(thread, site);
  watched.give_baton_back();
  const bool is_of_loop = end_turn(thread, poller, reinterpret_cast<Word>(&site), watched.entry());
  // A signal is how PostgreSQL and others wake a process. As a rule the first thread gets it.
  const Object signals = signals_to(process.pid);
  const bool hears_signals = thread.tid == process.pid;
  if (hears_signals) set_only_waiter(signals, true, watched.entry());
  const Word result = call();
  if (!watched.stop()) return result;

  if (hears_signals) set_only_waiter(signals, false, 0);
  const auto ready = static_cast<int>(result);
  bool is_explained = ready == 0;
  if (ready == 0) {
    watched.ended_by(Cause::timer);
  } else if (hears_signals && watched.take(post_of(signals))) {
    watched.turned_out_to_await(signals);
    is_explained = true;
  } else if (ready < 0 && errno == EINTR) {
    is_explained = watched.take(shared_post(key_of(KeyOf::child_end, process.pid)), LinkKind::end);
  }
  // With one descriptor, this is the wait of the read or write that follows.
  Object only;
  if (has_list && call.b == 1 && ready >= 0 && (ready == 0 || !is_explained)) {
    const auto& asked = *reinterpret_cast<const pollfd*>(call.a);
    const Opened file = opened(asked.fd);
    only = {(asked.events & POLLOUT) != 0 ? WaitKind::writing : WaitKind::reading, file.channel};
    if (asked.fd >= 0) watched.turned_out_to_await(only);
    if (ready > 0) watched.ended_by(file.cause);
  }
  PathAccount& path = thread.path;
  path.poll_was_told = watched.conclude();
  path.poll_began_at = watched.entry();
  path.poll_ended_at = is_explained ? 0 : thread.calls.last_exit;
  if (is_of_loop) begin_turn(thread, thread.calls.last_exit);
  return result;
}

[[gnu::noinline]] Word blocking(ThreadState& thread, const Asked& call, Cause cause) {
  const CallSite site{call.function};
  WatchedCall watched(thread, site);
  const Word result = call();
  if (!watched.stop()) return result;
  watched.ended_by(cause);
  watched.conclude();
  return result;
}

Word accepting(ThreadState& thread, const Asked& call) {
  const Post door = shared_post(opened(static_cast<unsigned>(call.a)).inbound);
  explain_last_poll(thread, door);
  const CallSite site{call.function};
  WatchedCall watched(thread, site);
  const Word result = call();
  if (!watched.stop()) return result;
  if (static_cast<int>(result) >= 0) watched.take(door);
  watched.conclude();
  return result;
}

Word connecting(ThreadState& thread, const Asked& call) {
  forget_descriptors(static_cast<unsigned>(call.a), static_cast<unsigned>(call.a));
  leave_baton_for_listener(thread, call.b, static_cast<unsigned>(call.c));
  return blocking(thread, call, Cause::device);
}

}  // namespace
}  // namespace callsift::agent

#define CALLSIFT_POLLS(name) CALLSIFT_WATCH(name, polling(thread, call, Poller::plain, true))
#define CALLSIFT_SELECTS(name, poller) \
  CALLSIFT_WATCH(name, polling(thread, call, Poller::poller, false))
#define CALLSIFT_BLOCKS(name, cause) CALLSIFT_WATCH(name, blocking(thread, call, Cause::cause))

// clang-format off
CALLSIFT_POLLS(poll)                 CALLSIFT_POLLS(ppoll)
CALLSIFT_POLLS(__poll_chk)           CALLSIFT_POLLS(__ppoll_chk)
CALLSIFT_SELECTS(select, plain)      CALLSIFT_SELECTS(pselect, plain)
CALLSIFT_SELECTS(epoll_wait, epoll)  CALLSIFT_SELECTS(epoll_pwait, epoll)

CALLSIFT_BLOCKS(nanosleep, timer)  CALLSIFT_BLOCKS(clock_nanosleep, timer)
CALLSIFT_BLOCKS(usleep, timer)     CALLSIFT_BLOCKS(sched_yield, unknown)

CALLSIFT_WATCH(accept, accepting(thread, call))
CALLSIFT_WATCH(accept4, accepting(thread, call))
CALLSIFT_WATCH(connect, connecting(thread, call))
    // clang-format on
