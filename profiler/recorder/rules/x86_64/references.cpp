#include "profiler/recorder/rules/x86_64/references.hpp"

#include <cstring>

#include "profiler/recorder/rules/x86_64/switches.hpp"

namespace callsift::inference {

void References::search_page(std::uint64_t page) {
  if (!code_.contains(page) && !code_.contains(page + Code::kPage - 1)) return;
  std::uint64_t words[Code::kPage / 8 + 1];
  for (std::size_t index = 0; index < std::size(words); ++index)
    words[index] = code_.word_at(page + index * 8);
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(words);
  for (std::size_t at = 0; at < Code::kPage; ++at) {
    const std::uint8_t first = bytes[at];
    const std::uint8_t second = bytes[at + 1];
    const bool is_jump = first == 0xe9 || (first == 0x0f && (second & 0xf0) == 0x80);
    const bool is_lea = second == 0x8d && (first & 0xfb) == 0x48 && (bytes[at + 2] & 0xc7) == 0x05;
    if (first != 0xe8 && !is_jump && !is_lea) continue;
    const std::size_t end = at + (is_lea ? 7 : first == 0x0f ? 6 : 5);
    std::int32_t distance = 0;
    std::memcpy(&distance, bytes + end - sizeof distance, sizeof distance);
    const std::uint64_t target = page + end + distance;
    if (distance == 0 || !code_.contains(target)) continue;
    if (!is_jump) ends_.emplace(target, page + end);
    if (is_jump && is_far(page + end, target)) far_targets_.insert(target);
  }
}

void References::search_around(std::uint64_t address, std::uint64_t reach) {
  for (std::uint64_t offset = 0; offset <= 2 * reach; offset += kNearby) {
    const std::uint64_t start = (address - reach + offset) / kNearby * kNearby;
    if (!searched_.insert(start).second) continue;
    for (std::uint64_t page = 0; page < kNearby; page += Code::kPage) search_page(start + page);
  }
}

bool References::is_cold_piece(std::uint64_t address) {
  search_around(address, kFarAway);
  return far_targets_.contains(address);
}

}  // namespace callsift::inference
