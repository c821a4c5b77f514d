// Turns a verdict into an exit status, as --fail-above and --strict ask.
#pragma once

#include "profiler/analysis/comparison/change.hpp"
#include "profiler/cli/flags/arguments.hpp"
#include "profiler/cli/output_form.hpp"

namespace callsift {

struct Gate {
  double threshold = kUsualThreshold;  // for the verdict, which is given even without a gate
  bool is_on = false;
  bool is_strict = false;
};

Flag strict_flag();
Gate chosen_gate(const Syntax& syntax, const Arguments& arguments);

/// If the gate lets *cannot tell* pass and the output is not for people, says so on standard error.
int exit_status(const Gate& gate, Verdict verdict, OutputForm form);

}  // namespace callsift
