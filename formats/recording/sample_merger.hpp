// Adds up samples that differ only in time and weight, as they arrive.
#pragma once

#include <cstdint>
#include <vector>

#include "model/profile.hpp"

namespace callsift {

/// A merged sample has the latest time of its parts. Remainders (count 0) stay apart from
/// observations, because only observations are scaled.
class SampleMerger {
 public:
  void add(const Sample& sample);
  /// In the order of their first appearance.
  std::vector<Sample> take() &&;

 private:
  void merge_waiting();
  void merge(const Sample& sample);
  std::uint32_t& slot_for(const Sample& sample);

  std::vector<Sample> waiting_;
  std::vector<Sample> merged_;
  std::vector<std::uint32_t> slots_;  // open addressing; indices into `merged_`
};

}  // namespace callsift
