// What `callsift doctor` found, as JSON.
#pragma once

#include <iosfwd>
#include <string_view>

#include "profiler/runs/machine/checks.hpp"

namespace callsift {

inline std::string_view health_word(Health health) {
  return health == Health::ok ? "ok" : health == Health::limited ? "limited" : "failed";
}

void print_json(const std::vector<Check>& checks, std::ostream& out);

}  // namespace callsift
