// Enters the turns of the event loop that one slot's thread may have.
#pragma once

#include "profiler/protocol/shared_memory.hpp"
#include "profiler/recorder/sink/journal.hpp"
#include "profiler/recorder/x86_64/processor.hpp"

namespace callsift {

class LoopWatch {
 public:
  LoopWatch(Journal& journal, CounterClock& clock, const protocol::Slot& slot)
      : journal_(journal), clock_(clock), slot_(slot) {}

  void add_long_turn(ThreadId thread, const protocol::Turn& turn);
  /// The thread is sampled no longer, and may be in a turn that never ends.
  void add_unfinished_turn(ThreadId thread, std::uint64_t now_ns);
  /// All that the slot has counted since the last thread's last call of this is `thread`'s.
  void write_counts(ThreadId thread);

 private:
  using Counts = std::array<std::uint32_t, std::tuple_size_v<decltype(protocol::TurnCounts::bins)>>;

  Journal& journal_;
  CounterClock& clock_;
  const protocol::Slot& slot_;
  ThreadId thread_ = kNone;
  Counts before_thread_{};
  Counts written_{};
};

}  // namespace callsift
