#include "profiler/recorder/sources/agent/waits/loop_watch.hpp"

#include <algorithm>

namespace callsift {

void LoopWatch::add_long_turn(ThreadId thread, const protocol::Turn& turn) {
  const std::uint64_t start_ns = journal_.since_start(clock_.time_ns(turn.began_at));
  const std::uint64_t end_ns = journal_.since_start(clock_.time_ns(turn.ended_at));
  journal_.writer().add(Turn{thread, start_ns, excess(end_ns, start_ns)});
}

void LoopWatch::add_unfinished_turn(ThreadId thread, std::uint64_t now_ns) {
  constexpr std::uint64_t kShortestNs = 1'000'000;
  const std::uint64_t began_at = slot_.turn_began_at;
  if (began_at == 0) return;
  const std::uint64_t start_ns = journal_.since_start(clock_.time_ns(began_at));
  const std::uint64_t duration_ns = excess(journal_.since_start(now_ns), start_ns);
  if (duration_ns >= kShortestNs) journal_.writer().add(Turn{thread, start_ns, duration_ns, true});
}

void LoopWatch::write_counts(ThreadId thread) {
  if (std::exchange(thread_, thread) != thread) before_thread_ = written_;
  Counts counts{};
  std::ranges::transform(slot_.turns.bins, counts.begin(), [](auto& bin) { return bin.load(); });
  if (std::exchange(written_, counts) == counts) return;
  EventLoop loop{thread};
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    const std::uint32_t count = counts.at(bin) - before_thread_.at(bin);
    if (count != 0)
      loop.bins.push_back({clock_.length_ns(protocol::TurnCounts::middle_of(bin)), count});
  }
  journal_.writer().add(loop);
}

}  // namespace callsift
