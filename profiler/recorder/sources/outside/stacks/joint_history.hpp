// Decides whether callers that were read from a stack a moment after a sample were there at the
// sample. Nothing can prove that, since two paths may meet in one frame at one address. So the
// readings themselves must show that the callers of that frame change seldom, or never.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "model/profile.hpp"
#include "unwinder/frame.hpp"

namespace callsift {

/// What lies beyond a frame, out to the root.
struct Callers {
  std::vector<unwinder::Frame> frames;  // innermost first
  std::vector<LocationId> locations;    // outermost first
};

/// The readings of the callers of one function at one address of a stack.
class JointHistory {
 public:
  static constexpr std::uint64_t kSteadyReadings = 8;

  /// Null before the first reading, and once it flickers.
  const Callers* latest() const { return runs_.empty() ? nullptr : runs_.back().callers.get(); }
  /// Whether some callers have come and gone within a few readings. Others then do so unseen.
  bool flickers() const { return flickers_; }

  bool has_changed() const { return flickers_ || runs_.size() > 1; }
  /// Whether more readings could let it vouch for the latest callers.
  bool is_unsure() const { return !flickers_ && readings_.size() + forgotten_ < kSteadyReadings; }

  /// A reading that found the latest callers again, or else `changed`. Returns its number.
  std::uint64_t add(std::uint64_t time_ns, std::shared_ptr<const Callers> changed = nullptr);

  struct Claim {
    std::uint64_t sampled_ns = 0;
    std::uint64_t reading = 0;      // the first after the sample that found callers
    bool is_late = false;           // an earlier one found the stack unwound
    bool have_any_changed = false;  // the callers of this or another joint of the process
  };
  /// The callers for that sample, or null if they are in doubt. Ask as late as can be.
  const Callers* vouch(const Claim& claim) const;

 private:
  struct Run {
    std::shared_ptr<const Callers> callers;
    std::uint64_t first = 0;  // the number of its first reading
    std::uint64_t readings = 0;
    std::uint64_t began_ns = 0;
  };

  std::deque<Run> runs_;
  std::deque<std::uint64_t> readings_;  // their times
  std::uint64_t forgotten_ = 0;
  std::uint64_t shortest_run_ns_ = UINT64_MAX;
  bool flickers_ = false;
};

}  // namespace callsift
