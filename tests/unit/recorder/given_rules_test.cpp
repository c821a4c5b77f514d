#include "profiler/protocol/given_rules.hpp"

#include <gtest/gtest.h>

#include <memory>
#include <optional>

namespace callsift::protocol {
namespace {

class GivenRulesTest : public testing::Test {
 protected:
  std::optional<std::uint64_t> rule_at(std::uint64_t place) const {
    std::uint64_t rule = 0;
    return given_->find(place, rule) ? std::optional(rule) : std::nullopt;
  }

  std::unique_ptr<GivenRules> given_ = std::make_unique<GivenRules>();
};

TEST_F(GivenRulesTest, ARuleHoldsForItsSpanInItsModuleAlone) {
  constexpr std::uint64_t kModule = std::uint64_t{3} << 48;
  given_->give(kModule + 1500, kModule + 1000, kModule + 5000, 7);
  for (std::uint64_t address = 0; address < 6000; ++address) {
    const bool is_inside = address >= 1000 && address < 5000;
    ASSERT_EQ(rule_at(kModule + address), is_inside ? std::optional(7U) : std::nullopt) << address;
    ASSERT_EQ(rule_at(address), std::nullopt) << address;
  }
}

TEST_F(GivenRulesTest, AFullTableLacksRulesButHasNoWrongOne) {
  constexpr std::uint64_t kSpans = 100'000, kSize = 24;
  for (std::uint64_t span = 0; span < kSpans; ++span) {
    given_->give(span * kSize, span * kSize, (span + 1) * kSize, span);
  }
  for (std::uint64_t span = 0; span < kSpans; ++span) {
    const std::optional<std::uint64_t> rule = rule_at(span * kSize);
    ASSERT_TRUE(rule == span || (!rule && span > 15'000)) << span;
  }
  EXPECT_EQ(rule_at((kSpans - 1) * kSize), std::nullopt);
}

}  // namespace
}  // namespace callsift::protocol
