#include "model/kernel_code.hpp"

#include <gtest/gtest.h>

#include "profiler/analysis/scaling/stack_roles.hpp"
#include "tests/unit/model/sketched_profile.hpp"

namespace callsift {
namespace {

TEST(KernelCode, ItsLocksAreNotThePrograms) {
  for (const char* lock : {"_raw_spin_lock_[k]", "pthread_mutex_lock_[k]"}) {
    Profile profile = blank_profile();
    const StackId stack = add_sample(profile, {"main", "load", lock}, kMillisecond).stack;
    profile.modules = {{kernel_path()}};
    profile.functions.back().module = 0;
    const StackRole role = stack_roles(profile).at(stack);
    EXPECT_EQ(profile.functions.at(role.function).name, "load") << lock;
    EXPECT_EQ(role.activity, Activity::own) << lock;
  }
}

}  // namespace
}  // namespace callsift
