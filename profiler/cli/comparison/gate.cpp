#include "profiler/cli/comparison/gate.hpp"

#include <iostream>

#include "profiler/cli/report_options.hpp"

namespace callsift {
namespace {

constexpr int kSlowerStatus = 1;
constexpr int kCannotTellStatus = 3;

}  // namespace

Flag strict_flag() {
  return {"strict", "", "with --fail-above, end with status 3 if the runs cannot tell"};
}

Gate chosen_gate(const Syntax& syntax, const Arguments& arguments) {
  const std::optional<double> threshold = chosen_share(arguments, "fail-above");
  if (arguments.has("strict") && !threshold) {
    throw_usage_error(syntax.command, "--strict needs a gate, such as --fail-above 5%");
  }
  return {threshold.value_or(kUsualThreshold), threshold.has_value(), arguments.has("strict")};
}

int exit_status(const Gate& gate, Verdict verdict, OutputForm form) {
  if (!gate.is_on || verdict == Verdict::not_slower) return 0;
  if (verdict == Verdict::slower) return kSlowerStatus;
  if (gate.is_strict) return kCannotTellStatus;
  if (form != OutputForm::text) {
    std::cerr << "callsift: CANNOT TELL whether it is slower. The status is 0; with --strict it "
                 "would be 3.\n";
  }
  return 0;
}

}  // namespace callsift
