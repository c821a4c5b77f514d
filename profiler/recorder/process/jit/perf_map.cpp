#include "profiler/recorder/process/jit/perf_map.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

namespace callsift {
namespace {

constexpr std::string_view kBlanks = " \t\r";
// No function is this long, and a line that says so would claim all the others' code.
constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 28;
constexpr std::uint64_t kHighestAddress = std::uint64_t{1} << 56;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::optional<std::uint64_t> take_number(std::string_view& text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, 16);
  if (error != std::errc() || end == text.end() || kBlanks.find(*end) == kBlanks.npos) return {};
  text = trimmed({end, text.end()});
  return number;
}

std::optional<PerfMapLine> parse_line(std::string_view text) {
  const std::optional<std::uint64_t> address = take_number(text);
  const std::optional<std::uint64_t> size = take_number(text);
  if (!address || !size || *address > kHighestAddress || *size > kLargestSize ||
      text.find('\0') != text.npos) {
    return std::nullopt;
  }
  return PerfMapLine{*address, *size, std::string(text)};
}

}  // namespace

PerfMap::PerfMap(std::string_view text, std::size_t start) {
  std::size_t number = std::ranges::count(text.substr(0, start), '\n');
  for (std::size_t end = 0; start < text.size(); start = end + 1) {
    ++number;
    end = std::min(text.find('\n', start), text.size());
    const std::string_view content = trimmed(text.substr(start, end - start));
    if (content.empty()) continue;
    if (std::optional<PerfMapLine> line = end < text.size() ? parse_line(content) : std::nullopt) {
      line->offset = start;
      lines_.push_back(std::move(*line));
    } else if (bad_lines_++ == 0) {
      first_bad_line_ = number;
    }
  }
  std::ranges::stable_sort(lines_, {}, &PerfMapLine::address);
  for (const PerfMapLine& line : lines_) {
    reach_.push_back(std::max(line.address + line.size, reach_.empty() ? 0 : reach_.back()));
  }
}

// A map has no times. But where it grows as code is made, its size dates each line.
const PerfMapLine* PerfMap::find(const CodeSighting& sighting) const {
  std::vector<const PerfMapLine*> covering;
  const auto after = std::ranges::upper_bound(lines_, sighting.address, {}, &PerfMapLine::address);
  for (auto index = after - lines_.begin(); index-- > 0 && reach_[index] > sighting.address;) {
    const PerfMapLine& line = lines_[index];
    if (sighting.address - line.address < line.size) covering.push_back(&line);
  }
  std::ranges::sort(covering, {}, &PerfMapLine::offset);
  const auto written_from = [&](std::uint64_t size) {
    return std::ranges::lower_bound(covering, size, {}, &PerfMapLine::offset);
  };
  auto first = written_from(sighting.first_file_size);
  auto end = covering.end();
  if (first != covering.begin()) {
    --first;
    end = written_from(std::max(sighting.first_file_size, sighting.last_file_size));
  }
  // Unless a later line accounts for the new code, this one may describe that.
  if (first == end || (sighting.was_replaced && end == covering.end())) return nullptr;
  const auto agrees = [&](const PerfMapLine* line) { return line->name == (*first)->name; };
  return std::all_of(first, end, agrees) ? *first : nullptr;
}

}  // namespace callsift
