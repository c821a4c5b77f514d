#include "formats/recording/sample_merger.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <tuple>

#include "model/sample_variance.hpp"

namespace callsift {
namespace {

constexpr std::size_t kBatch = 128;

auto identity_of(const Sample& sample) {
  return std::tuple(sample.stack, sample.thread, sample.object, sample.state, sample.end,
                    sample.in_kernel, sample.region,
                    sample.state == State::waking ? sample.cause : Cause::unknown,
                    sample.count == 0);
}

std::uint64_t hash_of(const Sample& sample) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  std::uint64_t hash = 0;
  const auto mix = [&](std::uint64_t field) {
    hash = (hash ^ field) * kGoldenRatio;
    hash ^= hash >> 32;
  };
  std::apply([&](auto... fields) { (mix(static_cast<std::uint64_t>(fields)), ...); },
             identity_of(sample));
  return hash;
}

}  // namespace

std::uint32_t& SampleMerger::slot_for(const Sample& sample) {
  for (std::uint64_t probe = hash_of(sample);; ++probe) {
    std::uint32_t& slot = slots_[probe & (slots_.size() - 1)];
    if (slot == kNone || identity_of(merged_[slot]) == identity_of(sample)) return slot;
  }
}

void SampleMerger::add(const Sample& sample) {
  waiting_.push_back(sample);
  if (waiting_.size() == kBatch) merge_waiting();
}

std::vector<Sample> SampleMerger::take() && {
  merge_waiting();
  return std::move(merged_);
}

void SampleMerger::merge_waiting() {
  if (const std::size_t needed = (merged_.size() + kBatch) * 4; needed > slots_.size()) {
    slots_.assign(std::bit_ceil(needed), kNone);
    for (std::uint32_t index = 0; index < merged_.size(); ++index) slot_for(merged_[index]) = index;
  }
  // With many distinct stacks each look-up misses the cache twice. A batch overlaps the misses.
  std::array<const std::uint32_t*, kBatch> homes{};
  for (std::size_t index = 0; index < waiting_.size(); ++index) {
    homes[index] = &slots_[hash_of(waiting_[index]) & (slots_.size() - 1)];
    __builtin_prefetch(homes[index]);
  }
  for (const std::uint32_t* home : std::span(homes).first(waiting_.size())) {
    if (*home == kNone) continue;
    __builtin_prefetch(&merged_[*home]);
    __builtin_prefetch(&merged_[*home].in_kernel);
  }
  for (const Sample& sample : waiting_) merge(sample);
  waiting_.clear();
}

void SampleMerger::merge(const Sample& sample) {
  std::uint32_t& slot = slot_for(sample);
  if (slot == kNone) {
    slot = static_cast<std::uint32_t>(merged_.size());
    merged_.push_back(sample);
    return;
  }
  Sample& sum = merged_[slot];
  const double variance = variance_of(sum) + variance_of(sample);
  sum.time_ns = std::max(sum.time_ns, sample.time_ns);
  sum.weight += sample.weight;
  sum.count += std::min(sample.count, std::numeric_limits<std::uint32_t>::max() - sum.count);
  set_variance(sum, variance);
}

}  // namespace callsift
