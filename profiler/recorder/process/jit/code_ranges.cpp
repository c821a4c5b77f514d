#include "profiler/recorder/process/jit/code_ranges.hpp"

#include <algorithm>

#include "profiler/recorder/sink/journal.hpp"
#include "profiler/recorder/sink/mapped_files.hpp"

namespace callsift {
bool holds_generated_code(const MapsLine& line) {
  const std::string& path = line.path;
  return line.is_code && (path.empty() || path.starts_with("[anon") || path == "[heap]" ||
                          path.starts_with("/memfd:") || path.starts_with("/dev/zero"));
}

std::optional<std::uint64_t> CodeRanges::original_of(std::uint64_t address) const {
  const MapsLine* copy = line_holding(file_code_, address);
  if (copy == nullptr) return std::nullopt;
  const std::uint64_t offset = address - copy->begin + copy->offset;
  for (const MapsLine& line : file_code_) {
    if (&line != copy && line.path == copy->path && offset - line.offset < line.end - line.begin) {
      return line.begin + (offset - line.offset);
    }
  }
  return std::nullopt;
}

bool CodeRanges::contains(std::uint64_t address) const {
  const auto range = std::ranges::upper_bound(ranges_, address, {}, &Range::second);
  return (range != ranges_.end() && range->first <= address) || runtime_.is_jvms_code(address);
}

void CodeRanges::saw_code_at(std::uint64_t address) {
  if (ranges_.empty() || !contains(address)) is_wanted_ = true;
  update();
}

void CodeRanges::update() {
  // V8 puts guard pages between its pages of code.
  constexpr std::uint64_t kBridgedGap = 1 << 14;
  if (!is_wanted_ || monotonic_ns() < due_ns_) return;
  is_wanted_ = false;
  const std::uint64_t start_ns = monotonic_ns();
  ranges_.clear();
  const std::vector<MapsLine> maps = read_maps({pid_, pid_});
  if (!maps.empty()) file_code_.clear();
  for (const MapsLine& line : maps) {
    if (line.is_code && !holds_generated_code(line)) file_code_.push_back(line);
    if (runtime_.jvm_library() == 0 && line.offset == 0 &&
        unwinder::is_jvm_library(line.path.c_str())) {
      runtime_.saw_module(line.path, line.begin);
    }
  }
  for (const MapsLine& line : maps) {
    if (!holds_generated_code(line) && !original_of(line.begin)) continue;
    if (!ranges_.empty() && line.begin - ranges_.back().second <= kBridgedGap) {
      ranges_.back().second = line.end;
    } else if (ranges_.size() < kMostRanges) {
      ranges_.emplace_back(line.begin, line.end);
    }
  }
  if (publish_) publish_(ranges_);
  // The program cannot change its mappings while they are read, so that gets a fiftieth of the
  // time.
  constexpr std::uint64_t kLongestRestNs = 250'000'000;
  due_ns_ = monotonic_ns() + std::min(50 * (monotonic_ns() - start_ns), kLongestRestNs);
}

}  // namespace callsift
