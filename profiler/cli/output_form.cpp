#include "profiler/cli/output_form.hpp"

namespace callsift {

std::vector<Flag> with_form_flags(std::vector<Flag> own) {
  own.push_back({"markdown", "", "print Markdown, for a pull request's comment"});
  own.push_back({"csv", "", "print CSV; notes go to standard error"});
  return own;
}

OutputForm chosen_form(const Syntax& syntax, const Arguments& arguments) {
  if (arguments.has("json") + arguments.has("markdown") + arguments.has("csv") > 1) {
    throw_usage_error(syntax.command, "choose one of --json, --markdown and --csv");
  }
  if (arguments.has("json")) return OutputForm::json;
  if (arguments.has("markdown")) return OutputForm::markdown;
  return arguments.has("csv") ? OutputForm::csv : OutputForm::text;
}

}  // namespace callsift
