// The flags that say what to record, and those that say where names come from.
#pragma once

#include "profiler/cli/flags/arguments.hpp"
#include "profiler/recorder/settings.hpp"

namespace callsift {

std::vector<Flag> record_flags();
/// Throws for a bad value.
RecordSettings chosen_settings(const Arguments& arguments);

std::vector<Flag> naming_flags();
symbolizer::Options chosen_naming(const Arguments& arguments);

}  // namespace callsift
