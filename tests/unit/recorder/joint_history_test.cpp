#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/recorder/sources/outside/stacks/joint_history.hpp"

namespace callsift {
namespace {

constexpr std::uint64_t kGapNs = 2'000'000;

/// Each letter is a reading of the callers of that name, and the sample came just before the
/// reading.
class Readings {
 public:
  explicit Readings(std::string_view letters, std::size_t pause_before = 0) {
    for (std::size_t at = 0; at < letters.size(); ++at) {
      times_.push_back((times_.empty() ? 0 : times_.back()) +
                       (at == pause_before ? 50 : 1) * kGapNs);
      const bool changes = at == 0 || letters[at] != letters[at - 1];
      const Callers callers{.locations = {static_cast<LocationId>(letters[at])}};
      history_.add(times_.back(), changes ? std::make_shared<Callers>(callers) : nullptr);
    }
  }

  /// '?' where it will not say.
  char vouch(JointHistory::Claim claim) const {
    if (claim.sampled_ns == 0) claim.sampled_ns = times_.at(claim.reading) - 1;
    claim.have_any_changed |= history_.has_changed();
    const Callers* callers = history_.vouch(claim);
    return callers != nullptr ? static_cast<char>(callers->locations.front()) : '?';
  }

 private:
  JointHistory history_;
  std::vector<std::uint64_t> times_;
};

std::string times(std::size_t count, char letter) {
  std::string letters(count, letter);
  return letters;
}

TEST(JointHistory, EightReadingsThatAgreeAreEnough) {
  EXPECT_EQ(Readings(times(7, 'a')).vouch({.reading = 3}), '?');
  EXPECT_EQ(Readings(times(8, 'a')).vouch({.reading = 3}), 'a');
  EXPECT_EQ(Readings(times(8, 'a')).vouch({.reading = 0}), 'a');
}

TEST(JointHistory, OneBriefVisitorCastsDoubtOnEverySample) {
  const Readings readings(times(300, 'a') + "b" + times(300, 'a'));
  EXPECT_EQ(readings.vouch({.reading = 100}), '?');
  EXPECT_EQ(readings.vouch({.reading = 500}), '?');
}

TEST(JointHistory, SlowChangesCostOnlyTheSampleAtEach) {
  const Readings readings(times(20, 'a') + times(20, 'b') + times(20, 'a'));
  EXPECT_EQ(readings.vouch({.reading = 19}), 'a');
  EXPECT_EQ(readings.vouch({.reading = 20}), '?');
  EXPECT_EQ(readings.vouch({.reading = 21}), 'b');
  EXPECT_EQ(readings.vouch({.reading = 41}), 'a');
}

TEST(JointHistory, AGapThatCouldHideAWholeStayIsNotBridged) {
  const Readings readings(times(20, 'a') + times(20, 'b') + times(20, 'a'), 50);
  EXPECT_EQ(readings.vouch({.reading = 50}), '?');
  EXPECT_EQ(readings.vouch({.reading = 51}), 'a');
}

TEST(JointHistory, ASampleFromBeforeAChangeIsNotGivenTheCallersAfterIt) {
  const Readings readings(times(40, 'a') + times(40, 'b') + times(40, 'a'));
  const std::uint64_t first_of_b_ns = (50 + 40) * kGapNs;
  EXPECT_EQ(readings.vouch({.sampled_ns = first_of_b_ns - 1, .reading = 42}), '?');
  EXPECT_EQ(readings.vouch({.sampled_ns = first_of_b_ns + 1, .reading = 42}), 'b');
}

TEST(JointHistory, DoubtTakesManyMoreReadings) {
  for (const JointHistory::Claim claim :
       {JointHistory::Claim{.reading = 5, .is_late = true},
        JointHistory::Claim{.reading = 5, .have_any_changed = true}}) {
    EXPECT_EQ(Readings(times(127, 'a')).vouch(claim), '?');
    EXPECT_EQ(Readings(times(128, 'a')).vouch(claim), 'a');
  }
}

TEST(JointHistory, AReadingLongAfterItsSampleSaysNothing) {
  EXPECT_EQ(Readings(times(200, 'a')).vouch({.sampled_ns = 1, .reading = 100}), '?');
}

}  // namespace

}  // namespace callsift
