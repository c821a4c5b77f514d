#include "profiler/recorder/process/python/code_places.hpp"

namespace callsift {

void CodePlaces::add(std::uint64_t code, std::uint64_t object, std::uint64_t begin,
                     std::uint64_t size, std::uint64_t now_ns) {
  const std::uint64_t end = begin + size;
  if (end <= begin) return;
  bool has_replaced = false;
  for (auto old = by_end_.upper_bound(begin); old != by_end_.end() && old->second.begin < end &&
                                              (old->first != end || old->second.begin != begin);
       old = by_end_.erase(old)) {
    has_replaced = true;
  }
  Instructions& instructions = by_end_[end];
  instructions.begin = begin;
  Code& known = instructions.by_object[object];
  if (known.identity != code) known = {code, has_replaced || known.identity != 0, now_ns};
  known.last_ns = now_ns;
}

std::optional<CodePlaces::Place> CodePlaces::find(
    std::uint64_t address, std::uint64_t time_ns,
    const std::function<bool(std::uint64_t)>& is_held) const {
  const auto found = by_end_.lower_bound(address);
  if (found == by_end_.end() || address < found->second.begin) return std::nullopt;
  const auto& [begin, by_object] = found->second;
  std::optional<Place> place;
  for (const auto& [object, code] : by_object) {
    if (code.has_replaced && (time_ns < code.first_ns || time_ns > code.last_ns)) continue;
    if (object != 0 && !is_held(object)) continue;
    if (place) return std::nullopt;
    place = {code.identity, address, static_cast<std::uint32_t>(address - begin)};
  }
  return place;
}

}  // namespace callsift
