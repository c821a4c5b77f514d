#include "profiler/agent/signal/modules/steady_pages.hpp"

#include <array>

#include "profiler/protocol/shared_memory.hpp"

namespace callsift::agent {
namespace {

using protocol::kPageSize;

struct Range {
  std::uint64_t first_page;
  std::uint64_t end_page;
  std::atomic<std::atomic<bool>*> marks;  // null once given up
};

constinit std::array<Range, 512> ranges{};  // in order
constinit std::size_t range_count = 0;
constinit std::array<std::atomic<bool>, 1 << 16> marks{};
constinit std::size_t marks_used = 0;

Range* ranges_end() { return ranges.data() + range_count; }

Range* first_range_ending_after(std::uint64_t page) {
  return std::partition_point(ranges.data(), ranges_end(),
                              [&](const Range& range) { return range.end_page <= page; });
}

void assign(Range& range, std::uint64_t first_page, std::uint64_t end_page, std::atomic<bool>* at) {
  range.first_page = first_page;
  range.end_page = end_page;
  range.marks = at;
}

}  // namespace

void add_steady_range(std::uint64_t begin, std::uint64_t end) {
  const std::uint64_t first_page = begin / kPageSize;
  const std::uint64_t count = protocol::whole_pages(end) / kPageSize - first_page;
  if (count == 0 || count > marks.size() - marks_used || range_count == ranges.size()) return;
  Range* const place = first_range_ending_after(first_page);
  for (Range* later = ranges_end(); later != place; --later) {
    assign(*later, later[-1].first_page, later[-1].end_page, later[-1].marks);
  }
  assign(*place, first_page, first_page + count, &marks[marks_used]);
  marks_used += count;
  ++range_count;
}

SteadyPage steady_page(std::uint64_t page) {
  const Range* range = first_range_ending_after(page);
  if (range == ranges_end() || range->first_page > page) return {};
  std::atomic<bool>* first = range->marks;
  if (first == nullptr) return {};
  return {first + (page - range->first_page), range->end_page - 1};
}

bool give_up_steady_pages(std::uint64_t begin, std::uint64_t size) {
  bool is_touched = false;
  for (Range* range = first_range_ending_after(begin / kPageSize);
       range != ranges_end() && range->first_page * kPageSize < begin + size; ++range) {
    is_touched = range->marks.exchange(nullptr) != nullptr || is_touched;
  }
  return is_touched;
}

}  // namespace callsift::agent
