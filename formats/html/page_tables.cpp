#include "formats/html/page_tables.hpp"

#include <algorithm>
#include <tuple>

#include "model/text/printable.hpp"

namespace callsift {
namespace {

PageFunction describe(const Profile& profile, const Function& function) {
  PageFunction described{printable_name(function.name)};
  if (function.module != kNone) {
    described.module = printable(base_name(profile.modules[function.module].path));
  }
  if (function.file != kNone) {
    described.source = printable(profile.files[function.file]);
    if (function.line > 0) described.source += ':' + std::to_string(function.line);
  }
  return described;
}

void join_within_slots(std::vector<PageEvent>& events, std::uint64_t slot_us) {
  const auto key_of = [&](const PageEvent& event) {
    return std::tuple(event.series, event.thread, event.node, event.start_us / slot_us,
                      event.end_us / slot_us);
  };
  std::ranges::sort(events, {}, key_of);
  std::size_t kept = 0;
  for (const PageEvent& event : events) {
    if (kept == 0 || key_of(events[kept - 1]) != key_of(event)) {
      events[kept++] = event;
      continue;
    }
    PageEvent& joined = events[kept - 1];
    joined.start_us = std::min(joined.start_us, event.start_us);
    joined.end_us = std::max(joined.end_us, event.end_us);
    joined.cost += event.cost;
  }
  events.resize(kept);
}

}  // namespace

std::vector<std::uint32_t> PageTree::add(const Profile& profile, Match match) {
  std::vector<std::uint32_t> function_of;
  for (const Function& function : profile.functions) {
    PageFunction described = describe(profile, function);
    const auto [known, fresh] = known_functions_.try_emplace(
        match == Match::by_name ? PageFunction{described.name} : described, functions.size());
    if (fresh) functions.push_back(std::move(described));
    function_of.push_back(known->second);
  }

  return calls.add(profile,
                   [&](const FrameVisit& visit) { return function_of[visit.frame.function]; });
}

void join_close_events(std::vector<PageEvent>& events, std::uint64_t duration_us) {
  constexpr std::uint64_t kMostSlots = 4096;
  constexpr std::uint64_t kFewestSlots = 256;
  constexpr std::size_t kEnoughEvents = 500'000;
  for (std::uint64_t slots = kMostSlots; slots >= kFewestSlots; slots /= 4) {
    join_within_slots(events, duration_us / slots + 1);
    if (events.size() <= kEnoughEvents) break;
  }
}

}  // namespace callsift
