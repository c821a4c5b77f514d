// Remembers a thread's last walk, so that the next need not repeat the outer frames. A walk is a
// function of a few registers and of the words that it reads. So once a new walk stands where the
// old one stood, and every word that the old one went on to use is unchanged, the rest is known.
#pragma once

#include <array>
#include <cstddef>

#include "unwinder/target.hpp"
#include "unwinder/x86_64/registers.hpp"
#include "unwinder/x86_64/rule.hpp"

namespace callsift::unwinder {

class Trail {
 public:
  static constexpr std::size_t storage_size(std::size_t capacity) {
    return capacity * (2 * sizeof(Step) + kChecksPerFrame * sizeof(Check));
  }

  Trail() = default;
  /// Touches only as much of `storage` as the stacks need.
  Trail(void* storage, std::size_t capacity);

  void forget() { depth_ = reusable_ = 0; }

  std::size_t depth() const { return depth_; }
  /// Outermost first.
  Frame frame(std::size_t index) const { return steps_[index].frame; }
  std::uint64_t stack_pointer(std::size_t index) const { return steps_[index].rsp; }
  const StackWindow& stack() const { return stack_; }
  /// How many outer frames the last walk has in common with the one before it.
  std::size_t unchanged() const { return unchanged_; }
  /// How many of those it did not have to walk.
  std::size_t reused() const { return reused_; }

  // What follows is for the walker.

  void begin(const StackWindow& stack);
  bool is_full() const { return fresh_count_ == capacity_; }

  /// Whether the walk from here to the root is the remembered one.
  bool rejoins(Target& target, Frame frame, const Registers& registers) {
    const std::uint64_t rsp = registers.value[kRsp];
    while (candidates_ > 0 && steps_[candidates_ - 1].rsp < rsp) --candidates_;
    return candidates_ > 0 && steps_[candidates_ - 1].rsp == rsp &&
           steps_[candidates_ - 1].frame == frame && outer_frames_hold(target, registers);
  }

  Frame& push(Frame frame, const Registers& registers) {
    Step& step = fresh_[fresh_count_++];
    step = {frame, registers.value[kRsp], registers.value[kRbp], registers.value[kRbx]};
    return step.frame;
  }
  /// How the frame just pushed was left: by a rule alone, or by reading the words noted.
  void note_rule(Rule rule) {
    Step& step = fresh_[fresh_count_ - 1];
    step.kind = rule.kind;
    step.rbp_slot = rule.rbp_slot;
    step.rbx_slot = rule.rbx_slot;
  }
  void note_read(std::uint64_t address);

  void finish(Stop stop);

 private:
  static constexpr std::size_t kChecksPerFrame = 2;

  struct Step {
    Frame frame;
    std::uint64_t rsp;
    std::uint64_t rbp;
    std::uint64_t rbx;
    std::uint32_t checks = 0;  // how many cover the walk from here; while fresh, its noted reads
    Rule::Kind kind = Rule::Kind::missing;
    std::int8_t rbp_slot = 0;
    std::int8_t rbx_slot = 0;
    std::uint8_t needs = 0;  // the bits of the registers on which that walk depends
  };
  struct Check {
    std::uint64_t address;
    std::uint64_t word;
  };

  bool outer_frames_hold(Target& target, const Registers& registers);
  std::size_t first_failed_check(std::size_t end) const;
  bool add_check(Step& step, std::uint64_t address);
  bool add_checks(std::size_t index);
  bool add_module(std::size_t index);

  // A step's checks and its module's entry come after those of the steps outside it.
  Step* steps_ = nullptr;
  Step* fresh_ = nullptr;  // innermost first
  Check* checks_ = nullptr;
  std::size_t capacity_ = 0;
  StackWindow stack_;
  std::size_t depth_ = 0;
  std::size_t reusable_ = 0;
  std::size_t unchanged_ = 0;
  std::size_t reused_ = 0;
  std::size_t fresh_count_ = 0;
  std::size_t candidates_ = 0;
  std::size_t checks_passed_ = 0;
  std::size_t module_count_ = 0;
  std::size_t read_count_ = 0;
  std::array<std::uint32_t, 64> first_frames_of_modules_;
  std::array<std::uint64_t, 128> reads_;
};

}  // namespace callsift::unwinder
