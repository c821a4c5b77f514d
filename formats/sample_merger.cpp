#include "formats/sample_merger.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

namespace callsift {
namespace {

auto identity_of(const Sample& sample) {
  return std::tuple(sample.stack, sample.thread, sample.object, sample.state, sample.end,
                    sample.in_kernel, sample.count == 0);
}

std::uint64_t hash_of(const Sample& sample) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  std::uint64_t hash = 0;
  const auto mix = [&](auto... fields) {
    ((hash = (hash + static_cast<std::uint64_t>(fields)) * kGoldenRatio), ...);
  };
  std::apply(mix, identity_of(sample));
  return hash >> 32;
}

}  // namespace

std::uint32_t& SampleMerger::slot_for(const Sample& sample) {
  for (std::uint64_t probe = hash_of(sample);; ++probe) {
    std::uint32_t& slot = slots_[probe & (slots_.size() - 1)];
    if (slot == kNone || identity_of(merged_[slot]) == identity_of(sample)) return slot;
  }
}

void SampleMerger::add(const Sample& sample) {
  if (merged_.size() * 2 >= slots_.size()) {
    slots_.assign(std::bit_ceil(slots_.size() + 256), kNone);
    for (std::uint32_t index = 0; index < merged_.size(); ++index) slot_for(merged_[index]) = index;
  }
  std::uint32_t& slot = slot_for(sample);
  if (slot == kNone) {
    slot = static_cast<std::uint32_t>(merged_.size());
    merged_.push_back(sample);
    return;
  }
  Sample& sum = merged_[slot];
  sum.time_ns = std::max(sum.time_ns, sample.time_ns);
  sum.weight += sample.weight;
  sum.count += std::min(sample.count, std::numeric_limits<std::uint32_t>::max() - sum.count);
}

}  // namespace callsift
