#include "profiler/recorder/process/jit/code_copy.hpp"

#include <algorithm>

#include "profiler/recorder/x86_64/processor.hpp"

namespace callsift {
namespace {

constexpr std::size_t kSeenBytes = 64;
constexpr std::size_t kMostPages = 8192;
// Where a function begins and ends is not known yet.
constexpr std::uint64_t kPagesBefore = 4;
constexpr std::uint64_t kPagesAfter = 1;

// Within the address's own page, since the next may not be mapped.
std::uint64_t start_of_seen(std::uint64_t address) {
  const std::uint64_t page = address / kPageSize * kPageSize;
  return page + std::clamp(address - page, kSeenBytes / 2, kPageSize - kSeenBytes / 2) -
         kSeenBytes / 2;
}

}  // namespace

std::string CodeCopy::read(std::uint64_t address, std::size_t size) const {
  std::string content(size, '\0');
  const ssize_t got = memory_.read(content.data(), size, address);
  return std::cmp_equal(got, size) ? content : "";
}

std::string CodeCopy::look_at(std::uint64_t address) {
  std::string seen = read(start_of_seen(address), kSeenBytes);
  if (seen.empty() || bytes(start_of_seen(address), kSeenBytes) == seen) return seen;
  const std::uint64_t own = address / kPageSize;
  for (std::uint64_t page = own - std::min(own, kPagesBefore); page <= own + kPagesAfter; ++page) {
    if (pages_.size() >= kMostPages && !pages_.contains(page)) continue;
    if (std::string content = read(page * kPageSize, kPageSize); !content.empty()) {
      pages_[page] = std::move(content);
    }
  }
  return seen;
}

void CodeCopy::refresh() {
  for (auto& [page, content] : pages_) {
    if (std::string now = read(page * kPageSize, kPageSize); !now.empty()) content = std::move(now);
  }
}

bool CodeCopy::is_replaced(std::uint64_t address, std::string_view seen) const {
  const std::string now = bytes(start_of_seen(address), seen.size());
  // Zeros are mostly room that was free, and may since hold a neighbour.
  std::size_t compared = 0;
  std::size_t changed = 0;
  for (std::size_t index = 0; index < now.size(); ++index) {
    compared += seen[index] != 0;
    changed += seen[index] != 0 && seen[index] != now[index];
  }
  return changed > compared / 2;
}

std::string CodeCopy::bytes(std::uint64_t address, std::uint64_t size) const {
  std::string found;
  while (found.size() < size) {
    const std::uint64_t next = address + found.size();
    const auto page = pages_.find(next / kPageSize);
    if (page == pages_.end()) break;
    found.append(page->second, next % kPageSize, size - found.size());
  }
  return found;
}

}  // namespace callsift
