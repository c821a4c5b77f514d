// Chooses how often the clocks fire, and how much of the stack each sample brings.
#pragma once

#include <cstdint>

namespace callsift {

struct ClockPlan {
  std::uint64_t period_ns = 0;
  std::uint32_t copy_size = 0;  // 0 without stacks
  bool samples_kernel = false;
  bool has_kernel_frames = false;

  /// The most that one takes of a ring.
  std::size_t largest_sample() const;
};

/// The most that leaves a ring room for the samples between two of our turns.
std::uint32_t copy_size_for(std::size_t ring_size, std::uint64_t period_ns);

/// Whether a ring can take the samples of two such clocks.
bool has_room_for_two(const ClockPlan& plan, std::size_t ring_size);

/// The highest rate at which a sample can still bring a useful part of the stack.
std::uint32_t highest_rate(std::size_t ring_size, bool stacks);

/// A period within 4% of `wanted_ns` that meets work at round periods at moments all over its
/// cycle.
std::uint64_t period_out_of_step(std::uint64_t wanted_ns);

}  // namespace callsift
