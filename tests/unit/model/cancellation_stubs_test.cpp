#include "model/cancellation_stubs.hpp"

#include <gtest/gtest.h>

#include "tests/unit/model/sketched_profile.hpp"

namespace callsift {
namespace {

using Names = std::vector<std::string>;

/// `main` and `handler` are the program's, and all else is in the library.
Names after_skipping(const Names& stack, const std::string& library = "/lib64/libc.so.6") {
  Profile profile = blank_profile();
  add_sample(profile, stack, 1);
  profile.modules = {{"/app"}, {library}};
  for (Function& function : profile.functions) {
    function.module = function.name == "main" || function.name == "handler" ? 0 : 1;
  }
  for (Location& location : profile.locations) {
    location.module = profile.functions[location.frames.front().function].module;
  }
  skip_cancellation_stubs(profile);
  Names names;
  for (StackId id = profile.samples[0].stack; id != kNone; id = profile.stacks[id].caller) {
    auto at = names.begin();
    for (const SourceFrame& frame : profile.locations[profile.stacks[id].location].frames) {
      at = names.insert(at, profile.functions[frame.function].name) + 1;
    }
  }
  return names;
}

TEST(CancellationStubs, AreSkippedWhetherCalledOrInlined) {
  const Names wanted = {"main", "read"};
  EXPECT_EQ(after_skipping({"main", "read", "__syscall_cancel", "+__internal_syscall_cancel",
                            "__syscall_cancel_arch"}),
            wanted);
  EXPECT_EQ(after_skipping({"main", "read", "+syscall_cancel", "+internal_syscall_cancel"}),
            wanted);
}

TEST(CancellationStubs, AreSkippedBelowASignalHandler) {
  EXPECT_EQ(after_skipping({"main", "read", "__syscall_cancel", "__syscall_cancel_arch",
                            "__restore_rt", "handler"}),
            (Names{"main", "read", "__restore_rt", "handler"}));
}

TEST(CancellationStubs, NeverGiveTheirTimeToTheProgram) {
  EXPECT_EQ(after_skipping({"main", "__syscall_cancel", "__syscall_cancel_arch"}),
            (Names{"main", "__syscall_cancel"}));
  EXPECT_EQ(after_skipping({"__syscall_cancel_arch"}), Names{"__syscall_cancel_arch"});
}

TEST(CancellationStubs, AreOnlyInLibc) {
  const Names stack = {"main", "stop", "syscall_cancel"};
  EXPECT_EQ(after_skipping(stack, "/app/libjobs.so"), stack);
}

}  // namespace
}  // namespace callsift
