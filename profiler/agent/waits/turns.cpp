#include "profiler/agent/waits/turns.hpp"

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/ring_writer.hpp"

namespace callsift::agent {
namespace {

constexpr std::uint64_t kLongTurn = std::uint64_t{1} << 21;  // about 0.7 ms
// So many deeper calls in a row may be a loop of their own, as a modal dialogue's is.
constexpr std::uint32_t kCallsOfInnerLoop = 16;

}  // namespace

bool end_turn(ThreadState& thread, Poller poller, std::uint64_t depth, std::uint64_t now) {
  LoopAccount& loop = thread.loop;
  protocol::Slot& slot = *thread.slot;
  const std::uint64_t rank = depth | static_cast<std::uint64_t>(poller) << 63;
  if (rank < loop.rank && ((rank ^ loop.rank) >> 63 != 0 ||
                           ++loop.inner_calls < (loop.has_turned ? kCallsOfInnerLoop : 2))) {
    return false;
  }
  std::uint64_t began_at = slot.turn_began_at.load(std::memory_order_relaxed);
  slot.turn_began_at.store(0, std::memory_order_relaxed);
  // The outer loop's turn goes on meanwhile, in case those were only many waits.
  if (rank < loop.rank && loop.has_turned && loop.outer_rank == 0) {
    loop.outer_rank = loop.rank;
    loop.outer_began_at = began_at;
  }
  loop.has_turned = rank == loop.rank || rank == loop.outer_rank;
  if (rank == loop.outer_rank) began_at = loop.outer_began_at;
  if (rank >= loop.outer_rank) loop.outer_rank = 0;
  loop.rank = rank;
  loop.inner_calls = 0;
  if (!loop.has_turned || began_at == 0 || began_at > now ||
      current_mode() != protocol::Mode::sampling) {
    return true;
  }
  std::atomic<std::uint32_t>& count = slot.turns.bins[protocol::TurnCounts::bin_of(now - began_at)];
  count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  if (now - began_at >= kLongTurn && owns_this_memory()) {
    const SignalsHeld held;
    write_record(slot, protocol::RecordType::turn,
                 protocol::Turn{.began_at = began_at, .ended_at = now});
  }
  return true;
}

}  // namespace callsift::agent
