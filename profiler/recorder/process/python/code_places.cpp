#include "profiler/recorder/process/python/code_places.hpp"

#include <algorithm>

namespace callsift {
namespace {

constexpr std::uint64_t kRememberedForNs = 5'000'000'000;
constexpr std::uint64_t kBriefNs = 10'000'000;  // such a stay may fall between readings

}  // namespace

void CodePlaces::replace(const Freed& old, std::uint64_t successor) {
  const auto is_over = [&](std::uint64_t time_ns) {
    return time_ns + kRememberedForNs < old.replaced_ns;
  };
  while (!freed_.empty() && is_over(freed_.front().replaced_ns)) freed_.pop_front();
  std::erase_if(came_back_ns_, [&](const auto& entry) { return is_over(entry.second); });
  const auto is_successor = [&](const Freed& one) { return one.code.identity == successor; };
  if (old.code.last_ns - old.code.first_ns < kBriefNs && std::ranges::any_of(freed_, is_successor))
    came_back_ns_[successor] = old.replaced_ns;
  freed_.push_back(old);
}

void CodePlaces::add(std::uint64_t code, std::uint64_t object, std::uint64_t begin,
                     std::uint64_t size, std::uint64_t now_ns) {
  const std::uint64_t end = begin + size;
  if (end <= begin) return;
  bool has_replaced = false;
  for (auto old = by_end_.upper_bound(begin); old != by_end_.end() && old->second.begin < end &&
                                              (old->first != end || old->second.begin != begin);
       old = by_end_.erase(old)) {
    has_replaced = true;
    for (const auto& [its_object, its_code] : old->second.by_object)
      replace({its_code, its_object, old->second.begin, old->first, now_ns}, code);
  }
  Instructions& instructions = by_end_[end];
  instructions.begin = begin;
  Code& known = instructions.by_object[object];
  if (known.identity != code) {
    if (known.identity != 0) replace({known, object, begin, end, now_ns}, code);
    known = {code, has_replaced || known.identity != 0, now_ns};
  }
  known.last_ns = now_ns;
}

std::optional<CodePlaces::Place> CodePlaces::find(
    std::uint64_t address, std::uint64_t time_ns,
    const std::function<bool(std::uint64_t)>& is_held) const {
  std::optional<Place> place;
  int candidates = 0;
  const auto consider = [&](const Code& code, std::uint64_t object, std::uint64_t begin) {
    if (object != 0 && !is_held(object)) return;
    ++candidates;
    place = {code.identity, address, static_cast<std::uint32_t>(address - begin)};
  };
  for (auto old = freed_.rbegin(); old != freed_.rend() && old->replaced_ns >= time_ns; ++old) {
    if (old->begin <= address && address <= old->end && old->code.was_seen_round(time_ns))
      consider(old->code, old->object, old->begin);
  }
  if (const auto found = by_end_.lower_bound(address);
      !place && found != by_end_.end() && address >= found->second.begin) {
    for (const auto& [object, code] : found->second.by_object) {
      if (!code.has_replaced || code.was_seen_round(time_ns))
        consider(code, object, found->second.begin);
    }
  }
  if (!place || candidates > 1) return std::nullopt;
  const auto back = came_back_ns_.find(place->code);
  const bool is_fickle = back != came_back_ns_.end() && time_ns < back->second + kRememberedForNs;
  return is_fickle ? std::nullopt : place;
}

}  // namespace callsift
