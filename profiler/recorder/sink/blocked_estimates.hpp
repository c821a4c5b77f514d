// Blocked time that was sampled, and not seen whole. The samples say how it is divided, and the
// kernel's counts how much there is.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "profiler/recorder/sink/journal.hpp"

namespace callsift {

/// Takes the estimates of one thread, or of one program's brief threads, a batch at a time.
class EstimateFit {
 public:
  /// Scales `estimates` to `room_ns`, the blocked time that nothing else explains. They are not
  /// scaled up by more than chance can account for.
  void fit(std::vector<Sample>& estimates, double room_ns);

 private:
  double scaled_away_ns_ = 0;
  double stated_variance_ = 0;
};

/// A thread that lives for only a few looks is met by too few, or by one that stands for more than
/// its life. So the brief threads of each program are fitted together.
class BriefThreads {
 public:
  static constexpr std::uint64_t kLongestLifeNs = 100'000'000;

  explicit BriefThreads(Journal& journal) : journal_(journal) {}

  struct Member {
    ThreadId thread = kNone;
    std::uint64_t end_ns = 0;
    std::uint64_t room_ns = 0;
  };
  void add(const std::string& program, Member member, std::vector<Sample> estimates);

  /// Writes those that have waited long enough.
  void checkpoint(std::uint64_t now_ns);
  void finish() { checkpoint(UINT64_MAX); }

 private:
  struct Pool {
    std::vector<Member> members;
    std::vector<Sample> estimates;
  };

  void write(Pool& pool, EstimateFit& fit);

  Journal& journal_;
  std::map<std::string, Pool> pools_;
  std::map<std::string, EstimateFit> fits_;
};

}  // namespace callsift
