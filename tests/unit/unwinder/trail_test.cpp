#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/unit/unwinder/sketched_stack.hpp"

namespace callsift::unwinder {
namespace {

using Kind = Rule::Kind;

// Calls and returns as a program would, leaving dead frames behind as it does. Its few functions
// have frames of equal size, so that different paths often put equal frames at equal addresses.
class SimulatedThread {
 public:
  static constexpr int kFunctions = 6;

  SimulatedThread() {
    stack.define(kRoot, {.kind = Kind::root});
    define_functions();
    calls_.push_back({kRoot, stack.top() - 64, 0, 0});
  }

  void define_functions() {
    for (int function = 0; function < kFunctions; ++function) {
      stack.define(address_of(function), rule_of(function));
    }
  }

  void call(int function, std::uint64_t alloca_size = 0) {
    const Call caller = calls_.back();
    const Rule rule = rule_of(function);
    Call callee{address_of(function), caller.rsp - 32, caller.rbp, caller.rbx};
    stack.at(caller.rsp - 8) = caller.rip;
    if (rule.rbp_slot != 0) stack.at(caller.rsp - 16) = std::exchange(callee.rbp, ++scratch_);
    if (rule.rbx_slot != 0) stack.at(caller.rsp - 24) = std::exchange(callee.rbx, ++scratch_);
    if (rule.kind == Kind::from_rbp) callee.rbp = caller.rsp - 16;
    if (rule.kind == Kind::from_rbx) callee.rbx = caller.rsp - 16;
    if (rule.kind != Kind::from_rsp) callee.rsp -= alloca_size;
    calls_.push_back(callee);
  }
  void return_to_depth(std::size_t depth) { calls_.resize(std::min(depth, calls_.size())); }
  std::size_t depth() const { return calls_.size(); }

  Registers registers() const {
    Registers now = SketchedStack::stopped_at(calls_.back().rip, calls_.back().rsp);
    now.set(kRbp, calls_.back().rbp);
    now.set(kRbx, calls_.back().rbx);
    return now;
  }

  SketchedStack stack{4096};

 private:
  static constexpr std::uint64_t kRoot = SketchedStack::kCode + 8;
  struct Call {
    std::uint64_t rip, rsp, rbp, rbx;
  };

  static std::uint64_t address_of(int function) {
    return (function == 1 ? SketchedStack::kLibrary : SketchedStack::kCode) + 16 * (function + 1);
  }
  static Rule rule_of(int function) {
    switch (function) {
      case 3:
        return {.cfa_offset = 32, .rbp_slot = -2, .rbx_slot = -3, .kind = Kind::from_rsp};
      case 4:
        return {.cfa_offset = 16, .rbp_slot = -2, .kind = Kind::from_rbp};
      case 5:
        return {.cfa_offset = 16, .rbx_slot = -3, .kind = Kind::from_rbx};
      default:
        return {.cfa_offset = 32, .kind = Kind::from_rsp};
    }
  }

  std::vector<Call> calls_;
  std::uint64_t scratch_ = 0;
};

class TrailTest : public testing::Test {
 protected:
  void run(std::initializer_list<int> path) {
    thread_.return_to_depth(1);
    for (const int function : path) thread_.call(function);
  }
  bool agrees_with_plain_walk() {
    return trail_.walk(thread_.stack, *thread_.stack.rules, thread_.registers()) ==
           thread_.stack.plain_walk(thread_.registers(), kCapacity);
  }

  static constexpr std::size_t kCapacity = 60;
  SimulatedThread thread_;
  OwnedTrail trail_{kCapacity};
};

TEST_F(TrailTest, UnchangedOuterFramesAreNotWalkedAgain) {
  run({0, 4, 3, 5, 1, 2, 0});
  ASSERT_TRUE(agrees_with_plain_walk());
  ASSERT_TRUE(agrees_with_plain_walk());
  EXPECT_EQ(trail_.trail.reused(), 7U);
  EXPECT_EQ(trail_.trail.unchanged(), 8U);
}

TEST_F(TrailTest, TwoPathsThatPutEqualFramesAtEqualAddressesAreToldApart) {
  run({0, 0, 2, 2, 2, 2, 2});
  ASSERT_TRUE(agrees_with_plain_walk());
  run({0, 1, 2, 2, 2, 2, 2});
  EXPECT_TRUE(agrees_with_plain_walk());
  EXPECT_EQ(trail_.trail.unchanged(), 2U);
}

TEST_F(TrailTest, DeadFramesInsideAnAllocaAreNotTakenForLiveOnes) {
  for (const int callee : {2, 3}) {  // one leaves rbp alone, and one saves it
    run({0, 0, 4, callee, 2, 2});
    ASSERT_TRUE(agrees_with_plain_walk());
    run({0});
    thread_.call(4, 32);
    for (const int function : {callee, 2, 2}) thread_.call(function);
    EXPECT_TRUE(agrees_with_plain_walk());
  }
}

TEST_F(TrailTest, AnotherLibraryAtTheSameAddressIsNoticed) {
  run({0, 1, 2, 2, 2});
  ASSERT_TRUE(agrees_with_plain_walk());
  thread_.stack.library.index = 2;
  thread_.define_functions();
  EXPECT_TRUE(agrees_with_plain_walk());
}

TEST_F(TrailTest, AgreesWithThePlainWalkOverRandomCallsAndReturns) {
  std::mt19937 random(1);
  std::vector<Frame> before;
  std::size_t reused = 0;
  for (int round = 0; round < 300'000; ++round) {
    const std::size_t returns = random() % 8 == 0 ? random() % 80 : random() % 4;
    thread_.return_to_depth(thread_.depth() - std::min(returns, thread_.depth() - 1));
    for (auto calls = random() % 12; calls > 0 && thread_.depth() < 70; --calls) {
      thread_.call(static_cast<int>(random() % SimulatedThread::kFunctions), random() % 3 * 32);
    }
    ASSERT_TRUE(agrees_with_plain_walk()) << "round " << round;
    const std::vector<Frame> now = thread_.stack.plain_walk(thread_.registers(), kCapacity).first;
    const auto common = std::mismatch(now.rbegin(), now.rend(), before.rbegin(), before.rend());
    ASSERT_EQ(trail_.trail.unchanged(), common.first - now.rbegin()) << "round " << round;
    before = now;
    reused += trail_.trail.reused();
  }
  EXPECT_GT(reused, 1'000'000U);
}

}  // namespace
}  // namespace callsift::unwinder
