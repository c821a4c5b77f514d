// Tells whether a thread was switched out, migrated or interrupted since some moment. While short
// passes take their usual time, it makes no system call.
//
// Preemption and signals show in glibc's rseq area. A switch inside a system call does not on newer
// kernels, and some processes have no such area, so an unusually long pass is looked into as well.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <utility>

struct rseq;

namespace callsift::agent {

enum class Disturbance { none, signal, switched, migrated };

/// Once for each program.
void find_rseq_area();

class Disturbances {
 public:
  /// For the calling thread.
  void start();

  /// Before a pass, if this is true, call `prepare`.
  bool needs_preparing() const { return *marker_ != armed_ || wary_for_ > 0; }
  void prepare(std::uint64_t now);

  /// After a pass, if this is true, call `ask`. `shortest` is of the region's undisturbed passes.
  bool needs_asking(std::uint64_t start, std::uint64_t end, std::int64_t cycles,
                    std::int64_t shortest) {
    const bool is_unusual =
        cycles >= kShortestAbsence &&
        (cycles >= kAlwaysAsked || std::abs(cycles - shortest) >= kShortestAbsence);
    if (is_unusual) wary_for_ = kWaryPasses;
    if (is_unusual || *marker_ != armed_) return true;
    if (is_current(start)) present_at_ = end;
    return false;
  }
  void ask();

  std::uint64_t epoch() const { return epoch_; }
  Disturbance since(std::uint64_t epoch) const {
    if (epoch == epoch_) return Disturbance::none;
    if (epoch < migrated_in_) return Disturbance::migrated;
    return epoch < switched_in_ ? Disturbance::switched : Disturbance::signal;
  }

  /// Calibration measures the usual way through a pass. Returns the earlier value.
  int set_wariness(int passes) { return std::exchange(wary_for_, passes); }

 private:
  // No thread leaves its CPU and comes back in fewer cycles.
  static constexpr std::int64_t kShortestAbsence = 2000;
  // About 10 us, beside which a system call after the pass costs little.
  static constexpr std::int64_t kAlwaysAsked = 32768;
  static constexpr int kWaryPasses = 256;

  bool is_current(std::uint64_t now) const {
    return static_cast<std::int64_t>(now - present_at_) < kShortestAbsence;
  }

  volatile rseq* area_;
  volatile std::uint64_t* marker_;  // the area's `rseq_cs`; without one, `armed_` itself
  std::uint64_t armed_;
  // Long passes come in company. For this many more, make sure that the counts are current as a
  // pass begins, so that it is not blamed for a switch that came before it.
  int wary_for_;
  std::uint64_t present_at_;  // the counts below miss nothing up to this reading of the counter
  std::uint64_t switches_;
  std::uint64_t handler_ns_;
  unsigned cpu_;
  std::uint64_t epoch_;
  std::uint64_t switched_in_;
  std::uint64_t migrated_in_;
};

}  // namespace callsift::agent
