#include "unwinder/x86_64/trail.hpp"

#include <algorithm>
#include <cstring>

namespace callsift::unwinder {
namespace {

using Kind = Rule::Kind;

constexpr std::uint8_t kNeedsRbp = Registers::bit(kRbp);
constexpr std::uint8_t kNeedsRbx = Registers::bit(kRbx);

bool follows_a_rule(Kind kind) { return kind <= Kind::root; }

[[gnu::always_inline, gnu::no_sanitize_address]] inline std::uint64_t word_at(
    const StackWindow& stack, std::uint64_t address) {
  std::uint64_t word = 0;
  std::memcpy(&word, stack.bytes + (address - stack.begin), sizeof word);
  return word;
}

}  // namespace

Trail::Trail(void* storage, std::size_t capacity)
    : steps_(static_cast<Step*>(storage)),
      fresh_(steps_ + capacity),
      checks_(reinterpret_cast<Check*>(fresh_ + capacity)),
      capacity_(capacity) {}

void Trail::begin(const StackWindow& stack) {
  if (stack.begin + stack.size != stack_.begin + stack_.size) reusable_ = 0;
  stack_ = stack;
  candidates_ = reusable_;
  reused_ = fresh_count_ = checks_passed_ = read_count_ = 0;
}

void Trail::note_read(std::uint64_t address) {
  if (read_count_ < reads_.size()) reads_[read_count_] = address;
  ++read_count_;
  ++fresh_[fresh_count_ - 1].checks;
}

[[gnu::no_sanitize_address]] std::size_t Trail::first_failed_check(std::size_t end) const {
  constexpr std::size_t kBlock = 8;
  const StackWindow stack = stack_;
  const auto difference = [&](std::size_t index) __attribute__((no_sanitize_address)) {
    return word_at(stack, checks_[index].address) ^ checks_[index].word;
  };
  std::size_t index = checks_passed_;
  for (; index + kBlock <= end; index += kBlock) {
    std::uint64_t any = 0;
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < kBlock; ++lane) any |= difference(index + lane);
    if (any != 0) break;
  }
  while (index < end && difference(index) == 0) ++index;
  return index;
}

bool Trail::outer_frames_hold(Target& target, const Registers& registers) {
  const Step& step = steps_[candidates_ - 1];
  if (!step.frame.is_return_address() || !follows_a_rule(step.kind) || step.rsp < stack_.begin ||
      (step.needs & ~registers.known) != 0 || fresh_count_ + candidates_ > capacity_ ||
      ((step.needs & kNeedsRbp) != 0 && step.rbp != registers.value[kRbp]) ||
      ((step.needs & kNeedsRbx) != 0 && step.rbx != registers.value[kRbx])) {
    return false;
  }
  // From the root inwards, so that one pass finds how much still holds.
  checks_passed_ = first_failed_check(step.checks);
  if (checks_passed_ < step.checks) {
    while (candidates_ > 0 && steps_[candidates_ - 1].checks > checks_passed_) --candidates_;
    return false;
  }
  // Another library may have put the very same addresses there.
  for (std::size_t entry = 0; entry < module_count_; ++entry) {
    const std::size_t index = first_frames_of_modules_[entry];
    if (index >= candidates_) break;
    const CodeModule* module = target.module_at(frame(index).lookup_address());
    if ((module != nullptr ? module->index : kNoModule) != frame(index).module()) {
      candidates_ = index;
      return false;
    }
  }
  reused_ = candidates_;
  return true;
}

// Only words in the window, and above the frame, are sure to be readable when it is met again.
bool Trail::add_check(Step& step, std::uint64_t address) {
  if (address < std::max(step.rsp, stack_.begin) || stack_.size < 8 ||
      address - stack_.begin > stack_.size - 8 || step.checks == capacity_ * kChecksPerFrame) {
    return false;
  }
  checks_[step.checks++] = {address, word_at(stack_, address)};
  return true;
}

bool Trail::add_checks(std::size_t index) {
  Step& step = steps_[index];
  const std::size_t reads = step.checks;
  step.checks = 0;
  if (index == 0) return step.kind == Kind::root;
  const Step& caller = steps_[index - 1];
  step.checks = caller.checks;
  if (caller.rsp <= step.rsp) return false;
  if (!follows_a_rule(step.kind)) {
    step.needs = kNeedsRbp | kNeedsRbx;
    if (read_count_ > reads_.size() || step.kind == Kind::missing) return false;
    read_count_ -= reads;
    return std::all_of(&reads_[read_count_], &reads_[read_count_] + reads,
                       [&](std::uint64_t address) { return add_check(step, address); });
  }
  const auto follow = [&](std::uint8_t bit, std::int8_t slot, Kind based_on_it) {
    const bool caller_needs_it = (caller.needs & bit) != 0;
    if (step.kind == based_on_it || (caller_needs_it && slot == 0)) step.needs |= bit;
    return !caller_needs_it || slot == 0 || add_check(step, caller.rsp + slot * 8);
  };
  return add_check(step, caller.rsp - 8) && follow(kNeedsRbp, step.rbp_slot, Kind::from_rbp) &&
         follow(kNeedsRbx, step.rbx_slot, Kind::from_rbx);
}

bool Trail::add_module(std::size_t index) {
  const ModuleIndex module = frame(index).module();
  if (index > 0 && frame(index - 1).module() == module) return true;
  for (std::size_t entry = 0; entry < module_count_; ++entry) {
    if (frame(first_frames_of_modules_[entry]).module() == module) return true;
  }
  if (module_count_ == first_frames_of_modules_.size()) return false;
  first_frames_of_modules_[module_count_++] = static_cast<std::uint32_t>(index);
  return true;
}

void Trail::finish(Stop stop) {
  const std::size_t old_depth = depth_;
  depth_ = reusable_ = unchanged_ = reused_;
  while (module_count_ > 0 && first_frames_of_modules_[module_count_ - 1] >= reused_) {
    --module_count_;
  }
  for (; fresh_count_ > 0; ++depth_) {
    const Step& step = fresh_[--fresh_count_];
    if (unchanged_ == depth_ && depth_ < old_depth && frame(depth_) == step.frame) ++unchanged_;
    steps_[depth_] = step;
    if (reusable_ == depth_ && stop == Stop::root && add_checks(depth_) && add_module(depth_)) {
      ++reusable_;
    }
  }
}

}  // namespace callsift::unwinder
