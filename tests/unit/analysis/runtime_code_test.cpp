#include "profiler/analysis/runtime_code.hpp"

#include <gtest/gtest.h>

#include "profiler/analysis/waits/lock_kinds.hpp"
#include "tests/unit/model/sketched_profile.hpp"

namespace callsift {
namespace {

TEST(RuntimeCode, HoldsEveryPartOfAnOldGlibcButLibm) {
  const auto holds = [](const std::string& name) {
    return is_runtime({.modules = {{"/usr/lib64/" + name}}}, {.module = 0});
  };
  for (const char* name :
       {"libc-2.17.so", "libpthread-2.28.so", "ld-2.17.so", "librt-2.17.so", "libdl.so.2"}) {
    EXPECT_TRUE(holds(name)) << name;
  }
  EXPECT_FALSE(holds("libm-2.17.so"));
}

TEST(RuntimeCode, AnOldGlibcsFunctionsShowTheKindOfLock) {
  const auto kind_in = [](const std::string& function) {
    Profile profile = blank_profile();
    const StackId stack = add_sample(profile, {"main", function}, 1).stack;
    profile.modules = {{"/usr/lib64/libpthread-2.17.so"}};
    profile.functions.back().module = 0;
    return lock_kind(profile, WaitKind::futex, {&stack, 1}).word;
  };
  EXPECT_EQ(kind_in("__lll_lock_wait"), "mutex");
  EXPECT_EQ(kind_in("__lll_timedlock_wait"), "mutex");
  EXPECT_EQ(kind_in("__lll_robust_lock_wait"), "mutex");
  EXPECT_EQ(kind_in("sem_timedwait"), "semaphore");
  EXPECT_EQ(kind_in("__pthread_timedjoin_ex"), "join");
}

}  // namespace
}  // namespace callsift
