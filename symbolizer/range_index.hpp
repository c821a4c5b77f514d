// Finds the address range that holds an address, among ranges that may nest or overlap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace callsift::symbolizer {

template <typename Value>
class RangeIndex {
 public:
  struct Range {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    Value value{};
  };

  RangeIndex() = default;

  explicit RangeIndex(std::vector<Range> ranges) : ranges_(std::move(ranges)) {
    std::reverse(ranges_.begin(), ranges_.end());
    std::ranges::stable_sort(ranges_, {}, &Range::begin);
    reach_.reserve(ranges_.size());
    for (const Range& range : ranges_) {
      reach_.push_back(std::max(range.end, reach_.empty() ? 0 : reach_.back()));
    }
  }

  /// Of the ranges that hold the address, the last to begin; of equals, the first that was given.
  const Range* find(std::uint64_t address) const {
    for (std::size_t i = count_up_to(address); i > 0 && reach_[i - 1] > address; --i) {
      if (ranges_[i - 1].end > address) return &ranges_[i - 1];
    }
    return nullptr;
  }

  /// The last range to begin at or before the address, wherever it ends.
  const Range* preceding(std::uint64_t address) const {
    const std::size_t count = count_up_to(address);
    return count == 0 ? nullptr : &ranges_[count - 1];
  }

  /// Every range that begins exactly at the address.
  std::vector<const Range*> beginning_at(std::uint64_t address) const {
    std::vector<const Range*> found;
    for (std::size_t i = count_up_to(address); i > 0 && ranges_[i - 1].begin == address; --i) {
      found.push_back(&ranges_[i - 1]);
    }
    return found;
  }

  const std::vector<Range>& ranges() const { return ranges_; }

 private:
  std::size_t count_up_to(std::uint64_t address) const {
    return std::ranges::upper_bound(ranges_, address, {}, &Range::begin) - ranges_.begin();
  }

  std::vector<Range> ranges_;
  std::vector<std::uint64_t> reach_;  // the furthest end so far, which bounds the search backwards
};

}  // namespace callsift::symbolizer
