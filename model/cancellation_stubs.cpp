#include "model/cancellation_stubs.hpp"

#include <algorithm>
#include <array>

#include "model/system_files.hpp"

namespace callsift {
namespace {

constexpr std::array<std::string_view, 5> kStubs = {"__syscall_cancel_arch",
                                                    "__internal_syscall_cancel", "__syscall_cancel",
                                                    "internal_syscall_cancel", "syscall_cancel"};

bool is_stub(const Profile& profile, const SourceFrame& frame) {
  const Function& function = profile.functions[frame.function];
  return std::ranges::count(kStubs, function.name) != 0 && function.module != kNone &&
         glibc_part(profile.modules[function.module].path) == "libc";
}

void drop_inlined_stubs(Profile& profile) {
  const auto is_a_stub = [&](const SourceFrame& frame) { return is_stub(profile, frame); };
  for (Location& location : profile.locations) {
    std::vector<SourceFrame>& frames = location.frames;
    if (frames.empty()) continue;
    frames.erase(std::find_if(frames.begin() + 1, frames.end(), is_a_stub), frames.end());
  }
}

}  // namespace

bool is_cancellation_stub(const Profile& profile, const Location& location) {
  return !location.frames.empty() && is_stub(profile, location.frames.front());
}

void skip_cancellation_stubs(Profile& profile) {
  drop_inlined_stubs(profile);
  std::vector<bool> stubs;
  stubs.reserve(profile.locations.size());
  for (const Location& location : profile.locations) {
    stubs.push_back(is_cancellation_stub(profile, location));
  }
  if (std::ranges::count(stubs, true) == 0) return;

  std::vector<StackId> shown;  // for each stack, the one that stands for it
  shown.reserve(profile.stacks.size());
  const auto module_of = [&](const Stack& stack) {
    return profile.locations[stack.location].module;
  };
  for (Stack& stack : profile.stacks) {
    // The frames of a signal handler may follow a stub's.
    if (stack.caller != kNone) stack.caller = shown[stack.caller];
    // A caller in another module would be given time that was not spent in it.
    const bool is_skipped = stubs[stack.location] && stack.caller != kNone &&
                            module_of(profile.stacks[stack.caller]) == module_of(stack);
    shown.push_back(is_skipped ? stack.caller : static_cast<StackId>(shown.size()));
  }
  for (Sample& sample : profile.samples) sample.stack = shown[sample.stack];
}

}  // namespace callsift
