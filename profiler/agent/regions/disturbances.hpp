// Tells whether a thread was switched out, migrated or interrupted since some moment. While short
// passes take their usual time, it makes no system call.
//
// Preemption and signals show in glibc's rseq area. A switch inside a system call does not on newer
// kernels, and some processes have no such area, so an unusually long pass is looked into as well.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

struct rseq;

namespace callsift::agent {

enum class Disturbance { none, signal, switched, migrated };

/// For how many more of a region's passes to make sure that the kernel's counts are current as the
/// pass begins, so that it is not blamed for a switch that came before it.
using Wariness = std::uint32_t;
inline constexpr Wariness kAfterLongPass = 16;
inline constexpr Wariness kAfterUnmarkedSwitch = 4096;

/// Once for each program.
void find_rseq_area();

class Disturbances {
 public:
  /// For the calling thread.
  void start();

  /// Before a pass, if this is true, call `prepare`.
  bool needs_preparing(Wariness wariness) const { return *marker_ != armed_ || wariness > 0; }
  void prepare(std::uint64_t now, Wariness& wariness);

  /// After a pass, if this is true, call `ask`. `shortest` is of the region's undisturbed passes.
  bool needs_asking(std::uint64_t start, std::uint64_t end, std::int64_t cycles,
                    std::int64_t shortest, Wariness& wariness) {
    const bool is_unusual =
        cycles >= kShortestAbsence &&
        (cycles >= kAlwaysAsked || std::abs(cycles - shortest) >= kShortestAbsence);
    if (is_unusual) wariness = std::max(wariness, kAfterLongPass);
    if (is_unusual || *marker_ != armed_) return true;
    if (is_current(start)) present_at_ = end;
    return false;
  }
  void ask(Wariness& wariness);

  std::uint64_t epoch() const { return epoch_; }
  Disturbance since(std::uint64_t epoch) const {
    if (epoch == epoch_) return Disturbance::none;
    if (epoch < migrated_in_) return Disturbance::migrated;
    return epoch < switched_in_ ? Disturbance::switched : Disturbance::signal;
  }

 private:
  // No thread leaves its CPU and comes back in fewer cycles.
  static constexpr std::int64_t kShortestAbsence = 2000;
  // About 10 us, beside which a system call after the pass costs little.
  static constexpr std::int64_t kAlwaysAsked = 32768;

  bool is_current(std::uint64_t now) const {
    return static_cast<std::int64_t>(now - present_at_) < kShortestAbsence;
  }

  volatile rseq* area_;
  volatile std::uint64_t* marker_;  // the area's `rseq_cs`; without one, `armed_` itself
  std::uint64_t armed_;
  std::uint64_t present_at_;  // the counts below miss nothing up to this reading of the counter
  std::uint64_t switches_;
  std::uint64_t handler_ns_;
  unsigned cpu_;
  std::uint64_t epoch_;
  std::uint64_t switched_in_;
  std::uint64_t migrated_in_;
};

}  // namespace callsift::agent
