// A metric's cost by module, source file, source line or process.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "model/costs.hpp"
#include "model/profile.hpp"

namespace callsift {

enum class Grouping : std::uint8_t { module, file, line, process };

struct Group {
  std::uint32_t id = kNone;     // of the module, file or process; kNone if unknown
  std::uint32_t line = 0;       // by line
  FunctionId function = kNone;  // by line; for a frame such as [lost]; and by file, the kernel's

  std::strong_ordering operator<=>(const Group&) const = default;
};

struct GroupCost {
  Group group;
  Cost self;
  Cost total;  // a stack counts once, however often the group is on it
};

struct GroupedCosts {
  std::vector<GroupCost> groups;  // those with a cost: by self or total, then the other
  Grouping grouping{};
  Cost whole;
};

GroupedCosts grouped_costs(const Profile& profile, const Metric& metric, Grouping grouping,
                           bool by_total = false);

}  // namespace callsift
