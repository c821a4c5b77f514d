// Carries on a walk that has stopped in Go's code, because the callers lie on another stack or
// beyond the copy. Go keeps frame pointers, so a list of return addresses that was made by them at
// the moment of the sample has the rest. It is believed only as far as Go's tables bear it out.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "profiler/recorder/rules/target_with_files.hpp"
#include "unwinder/walk.hpp"

namespace callsift {

class GoChain {
 public:
  /// `frames` has those of a walk of `target`, and room for more.
  GoChain(TargetWithFiles& target, std::span<unwinder::Frame> frames)
      : target_(target), frames_(frames) {}

  /// The walk went from `first` to `last`, and `chain` was made from `first`.
  unwinder::Walk finish(unwinder::Walk walk, const unwinder::Registers& first,
                        const unwinder::Registers& last, std::span<const std::uint64_t> chain);
  /// For a thread that stands still, whose frame pointers can be followed now.
  unwinder::Walk finish(unwinder::Walk walk, const unwinder::Registers& last);

  /// If the walk has stopped where a goroutine called C: the address of the two words, on the
  /// thread's stack, that say how deep the goroutine's stack was and which it is. Otherwise 0.
  std::uint64_t record_of_call(unwinder::Walk walk, const unwinder::Registers& last);

 private:
  struct Place {
    GoRules* rules = nullptr;  // null outside Go's code
    std::uint64_t bias = 0;
    unwinder::ModuleIndex module = unwinder::kNoModule;
    unwinder::Rule rule;
  };

  Place place_of(unwinder::Frame frame);
  bool is_stopped_in_go(unwinder::Walk walk);
  std::size_t links_before(const unwinder::Registers& first, std::uint64_t frame_pointer);
  bool add_skipped_caller(const Place& inner, std::uint64_t outer);
  /// Nothing if it has gone astray, which it may have done before that showed.
  std::optional<unwinder::Stop> follow(std::span<const std::uint64_t> chain, unwinder::Stop stop);

  TargetWithFiles& target_;
  std::span<unwinder::Frame> frames_;
  std::size_t depth_ = 0;
};

}  // namespace callsift
