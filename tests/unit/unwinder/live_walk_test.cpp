#include <alloca.h>
#include <execinfo.h>
#include <gtest/gtest.h>

#include <csignal>
#include <functional>

#include "tests/unit/unwinder/sketched_stack.hpp"
#include "tests/unit/unwinder/this_stack.hpp"

namespace callsift::unwinder {
namespace {

constexpr std::size_t kRoom = 20'000;

struct Walker {
  ThisStack self;
  std::unique_ptr<RuleCache> rules = std::make_unique<RuleCache>();
  OwnedTrail trail{kRoom};
};
Walker* walker = nullptr;

// Twice, so that the second walk takes the short cut.
[[gnu::noinline]] void expect_backtraces_stack() {
  std::vector<void*> theirs(kRoom);
  theirs.resize(backtrace(theirs.data(), kRoom));
  for (int round = 0; round < 2; ++round) {
    const Registers registers = current_registers();
    walker->self.look_above(registers, __libc_stack_end);
    const auto [frames, stop] = walker->trail.walk(walker->self, *walker->rules, registers);
    ASSERT_EQ(stop, Stop::root);
    ASSERT_GE(theirs.size(), frames.size());  // a sanitizer adds a frame of its own
    ASSERT_LE(theirs.size(), frames.size() + 1);
    for (std::size_t back = 1; back < frames.size(); ++back) {
      ASSERT_EQ(frames.end()[-back].address(),
                reinterpret_cast<std::uint64_t>(theirs.end()[-back]));
    }
  }
  EXPECT_GE(walker->trail.trail.reused() + 1, walker->trail.trail.depth());
}

void keep(const void* pointer) { asm volatile("" : : "r"(pointer) : "memory"); }

[[gnu::noinline]] void descend(int depth) {
  depth == 0 ? expect_backtraces_stack() : descend(depth - 1);
  keep(nullptr);
}

// Both at once make the compiler find the caller's frame through an expression.
[[gnu::noinline, gnu::no_sanitize_address]] void realign_and_allocate(std::size_t size) {
  alignas(128) std::array<char, 128> aligned{};
  void* more = alloca(size);
  keep(&aligned);
  keep(more);
  descend(3);
  keep(more);
}

class LiveWalkTest : public testing::Test {
 protected:
  LiveWalkTest() { walker = &walker_; }

 private:
  Walker walker_;
};

TEST_F(LiveWalkTest, EqualsBacktraceAtSeventeenThousandFrames) {
  descend(17'000);
  EXPECT_GT(walker->trail.trail.depth(), 17'000U);
}

TEST_F(LiveWalkTest, EqualsBacktraceThroughRealignedFrames) {
  for (const std::size_t size : {16, 4000, 48}) realign_and_allocate(size);
}

TEST_F(LiveWalkTest, EqualsBacktraceThroughTheCLibrary) {
  std::array numbers{3, 1, 2};
  qsort(numbers.data(), numbers.size(), sizeof(int), [](const void*, const void*) {
    descend(2);
    return 0;
  });
}

TEST_F(LiveWalkTest, EqualsBacktraceInsideASignalHandler) {
  const auto before = std::signal(SIGUSR1, [](int) { descend(2); });  // NOLINT(*-signal-handler)
  std::raise(SIGUSR1);
  std::signal(SIGUSR1, before);
  EXPECT_GT(walker->trail.trail.depth(), 5U);
}

}  // namespace
}  // namespace callsift::unwinder
