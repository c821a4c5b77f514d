// Lays each thread's samples out in time, so that in any range its states fill its life and do not
// overlap. A wait that was seen whole lies where it was. Every other sample is an estimate, and
// stands for the time before it that no such wait takes up.
#pragma once

#include <array>
#include <vector>

#include "profiler/analysis/query/selection.hpp"

namespace callsift {

class Timelines {
 public:
  Timelines(const Profile& profile, TimeRange range);

  /// Leaves each running, blocked and runnable sample the weight that it has in the range.
  void clip(std::vector<Sample>& samples);
  /// `threads` hold the range and the sums of the clipped samples. Divides the time that those
  /// leave open among the states, or takes from them what is too much.
  void fill_lives(std::vector<Thread>& threads) const;

 private:
  using ByState = std::array<double, 3>;  // running, blocked, runnable

  struct WholeWait {
    std::size_t sample = 0;
    std::uint64_t begin_ns = 0;
    std::uint64_t end_ns = 0;
    std::uint64_t waited_before_ns = 0;
  };

  struct Timeline {
    std::vector<WholeWait> waits;  // in order, and apart
    ByState remainders{};
    ByState estimates{};           // in the range
    std::uint64_t running_ns = 0;  // in its whole life
    std::uint64_t runnable_ns = 0;

    /// How much of the time up to then lies outside `waits`.
    std::uint64_t open_until(std::uint64_t time_ns) const;
  };

  TimeRange range_;
  std::vector<Timeline> timelines_;
};

}  // namespace callsift
