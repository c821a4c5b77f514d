// The CALLSIFT_ variables. Each stands for the flag of `record` that has the same name.
#pragma once

#include <string>
#include <vector>

#include "profiler/cli/flags/arguments.hpp"

namespace callsift {

struct WithVariables {
  Arguments arguments;
  std::vector<std::string> complaints;  // a sentence for each value that makes no sense
  std::vector<std::string> warnings;    // and for each variable that stands for no flag
};

/// Adds the flags that the environment asks for. One that is `given` overrides its variable.
WithVariables add_variables(const Arguments& given);

/// For commands that compare whole runs: unsets the variables that make `record` take only a part
/// of a run, or run it elsewhere.
void unset_variables_that_change_a_run();

}  // namespace callsift
