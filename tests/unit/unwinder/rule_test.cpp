#include <gtest/gtest.h>

#include <thread>

#include "tests/unit/unwinder/sketched_stack.hpp"

namespace callsift::unwinder {
namespace {

using Kind = Rule::Kind;

class RuleTest : public testing::Test {
 protected:
  static constexpr std::uint64_t kRoot = SketchedStack::kCode + 0x10;
  static constexpr std::uint64_t kLeaf = SketchedStack::kCode + 0x20;
  static constexpr std::uint64_t kMiddle = SketchedStack::kCode + 0x30;
  static constexpr std::uint64_t kRspValue = SketchedStack::kBottom;

  RuleTest() { stack_.define(kRoot, {.kind = Kind::root}); }
  auto walked(std::size_t room = 100) {
    return stack_.plain_walk(SketchedStack::stopped_at(kLeaf, kRspValue), room);
  }

  SketchedStack stack_{64};
};

TEST_F(RuleTest, FrameBaseThatAnInnerFrameSavedIsUsedByAnOuter) {
  stack_.define(kLeaf, {.cfa_offset = 24, .rbp_slot = -3, .kind = Kind::from_rsp});
  stack_.define(kMiddle, {.cfa_offset = 16, .kind = Kind::from_rbp});
  stack_.at(kRspValue) = kRspValue + 200;
  stack_.at(kRspValue + 16) = kMiddle;
  stack_.at(kRspValue + 208) = kRoot;
  const std::vector expected{Frame(Instruction{kLeaf}, 0), Frame(ReturnAddress{kMiddle}, 0),
                             Frame(ReturnAddress{kRoot}, 0)};
  EXPECT_EQ(walked(), std::pair(expected, Stop::root));
  EXPECT_EQ(walked(2).second, Stop::too_deep);
}

TEST_F(RuleTest, OnlyAFrameThatWasInterruptedMayHavePoppedItsReturnAddress) {
  stack_.define(kLeaf, {.cfa_offset = 0, .kind = Kind::from_rsp});
  const Registers registers = SketchedStack::stopped_at(kLeaf, kRspValue + 8);
  stack_.at(kRspValue) = kRoot;
  EXPECT_EQ(stack_.plain_walk(registers).second, Stop::root);
  stack_.at(kRspValue) = kLeaf;  // it would be its own caller for ever
  EXPECT_EQ(stack_.plain_walk(registers).second, Stop::bad_unwind_data);
}

TEST_F(RuleTest, EveryOtherEndHasItsReason) {
  const auto stop_with = [&](Rule rule) {
    stack_.rules = std::make_unique<RuleCache>();
    stack_.define(kLeaf, rule);
    const auto [frames, stop] = walked();
    EXPECT_EQ(frames.size(), 1U);
    return stop;
  };
  EXPECT_EQ(stop_with({.kind = Kind::broken}), Stop::bad_unwind_data);
  EXPECT_EQ(stop_with({.cfa_offset = -8, .kind = Kind::from_rsp}), Stop::bad_unwind_data);
  EXPECT_EQ(stop_with({.cfa_offset = 16, .kind = Kind::from_rbp}), Stop::unknown_register);
  EXPECT_EQ(stop_with({.cfa_offset = 4096, .kind = Kind::from_rsp}), Stop::unreadable_memory);
  EXPECT_EQ(stop_with({.cfa_offset = 8, .kind = Kind::from_rsp}), Stop::unknown_code);
  EXPECT_EQ(stop_with({.kind = Kind::missing}), Stop::no_unwind_data);
}

TEST(RuleCacheTest, NeverGivesOneFramesRuleForAnotherWhileThreadsOverwriteIt) {
  const auto cache = std::make_unique<RuleCache>();
  std::atomic<int> found = 0;
  std::atomic<int> wrong = 0;
  const auto churn = [&] {
    for (int round = 0; round < 1'000'000; ++round) {
      const int address = 1 + round % 50'000 * 7;
      const Frame frame(Instruction{static_cast<std::uint64_t>(address)}, 0);
      if (Rule rule; cache->find(frame, rule)) {
        ++(rule.cfa_offset == address ? found : wrong);
      } else {
        cache->insert(frame, {.cfa_offset = address});
      }
    }
  };
  {
    const std::jthread other(churn);
    churn();
  }
  EXPECT_GT(found, 0);
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace callsift::unwinder
