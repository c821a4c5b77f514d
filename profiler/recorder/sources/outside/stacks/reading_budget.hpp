// Keeps the reading of scripts to a part of the recorder's time, however many threads run one.
#pragma once

#include <algorithm>
#include <cstdint>

#include "profiler/recorder/sink/journal.hpp"

namespace callsift {

class ReadingBudget {
 public:
  /// A round is known by its time. It has all its readings or none, so that no thread is favoured.
  void spend(std::uint64_t round_ns, auto read) {
    constexpr std::uint64_t kTimeForEachSpent = 8;
    if (round_ns != round_ns_ && round_ns < due_ns_) return;
    round_ns_ = round_ns;
    const std::uint64_t began_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);
    read();
    due_ns_ = std::max(due_ns_, round_ns) +
              kTimeForEachSpent * (read_clock(CLOCK_THREAD_CPUTIME_ID) - began_ns);
  }

 private:
  std::uint64_t round_ns_ = 0;
  std::uint64_t due_ns_ = 0;
};

}  // namespace callsift
