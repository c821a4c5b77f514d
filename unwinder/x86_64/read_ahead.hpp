// Works out a rule for code that has none, by following its instructions to the `ret`. It knows
// only the few of which every module's start-up and clean-up code is made.
#pragma once

#include "unwinder/target.hpp"
#include "unwinder/x86_64/rule.hpp"

namespace callsift::unwinder {

/// The rule is `missing` if any instruction on the way is unknown.
Rule rule_by_reading_ahead(Target& target, Frame frame);

}  // namespace callsift::unwinder
