#include "profiler/analysis/scaling/stack_roles.hpp"

#include <fnmatch.h>

#include "model/kernel_code.hpp"
#include "model/trees/stack_tree.hpp"
#include "profiler/analysis/runtime_code.hpp"
#include "profiler/analysis/waits/lock_kinds.hpp"

namespace callsift {
namespace {

/// A spin lock never waits in the kernel, and is often the program's own. Only its name shows it.
bool is_spin_lock(const Function& function) {
  if (has_kernel_mark(function.name)) return false;  // nearly every system call takes one
  const std::string name = function.name.substr(0, function.name.find_first_of("(<"));
  return ::fnmatch("*spin?(_)@(lock|unlock|mutex)*", name.c_str(), FNM_EXTMATCH | FNM_CASEFOLD) ==
         0;
}

struct FunctionKind {
  bool spin_lock = false;
  bool openmp = false;
  bool own = false;  // no lock is to blame for its contention: its caller is
};

/// What the frames from the root down to some frame add up to.
struct Path {
  FunctionId own_function = kNone;
  bool in_spin_lock = false;
  bool in_openmp = false;           // below `own_function`
  bool in_parallel_region = false;  // OpenMP called `own_function`, or a caller of it

  Path into(FunctionId function, const FunctionKind& kind) const {
    if (kind.own) return {function, in_spin_lock, false, in_parallel_region || in_openmp};
    return {own_function, in_spin_lock || kind.spin_lock, in_openmp || kind.openmp,
            in_parallel_region};
  }
};

}  // namespace

Activity activity_in(const Profile& profile, WaitKind recorded, StackId stack) {
  switch (lock_kind(profile, recorded, {&stack, 1}).role) {
    case WaitRole::lock:
    case WaitRole::barrier:
      return Activity::contending;
    case WaitRole::idle:
      return Activity::parked;
    case WaitRole::unknown:
      break;
  }
  return Activity::own;
}

std::vector<StackRole> stack_roles(const Profile& profile) {
  std::vector<FunctionKind> kinds;
  kinds.reserve(profile.functions.size());
  for (const Function& function : profile.functions) {
    const bool spin_lock = is_spin_lock(function);
    kinds.push_back(
        {spin_lock, is_openmp(profile, function),
         !spin_lock && !is_runtime(profile, function) && function.name != kTruncatedLabel});
  }
  std::vector<bool> is_sampled(profile.stacks.size());
  for (const Sample& sample : profile.samples) is_sampled[sample.stack] = true;

  std::vector<StackRole> roles(profile.stacks.size());
  std::vector<Path> paths(1);
  visit_frames(profile, [&](const FrameVisit& visit) {
    const FunctionId function = visit.frame.function;
    paths.resize(visit.depth + 1);
    const Path path = paths.back().into(function, kinds[function]);
    paths.push_back(path);
    if (!visit.innermost || !is_sampled[visit.stack]) return;
    StackRole& role = roles[visit.stack];
    role.function = path.own_function == kNone ? function : path.own_function;
    if (path.in_openmp) {
      // Outside a region's own code, a thread has finished its share or waits for the next.
      role.activity = path.in_parallel_region ? Activity::contending : Activity::parked;
    } else if (path.in_spin_lock) {
      role.activity = Activity::contending;
    } else if (path.own_function != function) {
      role.activity = activity_in(profile, WaitKind::futex, visit.stack);
    }
  });
  return roles;
}

}  // namespace callsift
