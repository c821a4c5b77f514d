#include "model/scripts.hpp"

#include <gtest/gtest.h>

#include "tests/unit/model/sketched_profile.hpp"

namespace callsift {
namespace {

// The function that a sample is left in, which had stopped in generated code of that name.
std::string innermost(const std::string& caller, const std::string& generated) {
  Profile profile = blank_profile();
  profile.modules = {{.path = "python3", .role = ModuleRole::interpreter},
                     {.path = "job.py", .role = ModuleRole::script},
                     {.path = std::string(kJitPath)}};
  add_sample(profile, {"[truncated]", caller, generated}, kMillisecond);
  profile.locations[1].module = caller == "script" ? 1 : kNone;
  profile.locations[2].module = 2;
  profile = without_trampolines(std::move(profile));
  const Location& location = profile.locations[profile.stacks[profile.samples[0].stack].location];
  return profile.functions[location.frames[0].function].name;
}

TEST(Scripts, ATrampolineIsLeftOutWhereTheScriptsFramesAreKnown) {
  EXPECT_EQ(innermost("script", "py::work:job.py"), "script");
  EXPECT_EQ(innermost("script", "compiled_loop"), "compiled_loop");
  EXPECT_EQ(innermost("native", "py::work:job.py"), "py::work:job.py");
}

}  // namespace
}  // namespace callsift
