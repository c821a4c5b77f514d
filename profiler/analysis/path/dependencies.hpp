// Each thread's links, waits and samples in order of time. The links are those recorded, and those
// that follow from the births and ends of threads and processes.
#pragma once

#include <span>

#include "profiler/analysis/path/families.hpp"
#include "profiler/analysis/path/spins.hpp"

namespace callsift {

struct WholeWait {
  std::uint64_t begin_ns = 0;
  std::uint64_t end_ns = 0;
  const Sample* sample = nullptr;
  Cause cause = Cause::unknown;
};

/// A sample that stands for time near its own, and not for a known stretch.
struct Estimate {
  std::uint64_t time_ns = 0;
  const Sample* sample = nullptr;
  // Of the thread's estimates up to and with this one.
  std::uint64_t running_ns = 0;
  std::uint64_t runnable_ns = 0;
};

struct Strand {
  std::vector<Link> links;
  std::vector<WholeWait> waits;  // apart
  std::vector<Estimate> estimates;
  std::vector<const Sample*> remainders;  // which have no time

  bool has_link_for(const WholeWait& wait) const;
  /// Those after the one time, up to and with the other.
  std::span<const Estimate> estimates_in(std::uint64_t after_ns, std::uint64_t until_ns) const;
};

/// Whether the stack ends in a frame such as `[unplaced]`.
inline bool is_label(const Profile& profile, StackId stack) {
  return profile.locations[profile.stacks[stack].location].kind == LocationKind::label;
}

/// Whether the link ended a wait, and does not only say what had to come first.
inline bool was_waited_for(const Link& link) {
  return link.kind != LinkKind::end || link.from_ns > link.began_ns;
}

/// Refers to the profile's samples, which must not move meanwhile.
class Dependencies {
 public:
  explicit Dependencies(const Profile& profile);

  const Profile& profile() const { return profile_; }
  const Spins& spins() const { return spins_; }
  const Strand& of(ThreadId thread) const { return strands_[thread]; }
  /// The thread that the run's end was waiting for, or kNone.
  ThreadId last_thread() const { return last_thread_; }

 private:
  void add_samples();
  void add_recorded(Link link);
  void add_start(ThreadId thread);
  void place_start(Link& start) const;
  void add_ends_that_woke(ThreadId thread);
  void judge_ends(ThreadId thread);
  bool is_chance_meeting(const Link& link) const;
  void follow_unfinished_waits();

  const Profile& profile_;
  Families families_{profile_};
  Spins spins_{profile_};
  std::vector<Strand> strands_;
  ThreadId last_thread_ = families_.last_thread();
};

}  // namespace callsift
