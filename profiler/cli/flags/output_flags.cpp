#include "profiler/cli/flags/output_flags.hpp"

#include <fmt/format.h>

#include <iostream>

#include "profiler/os/staged_file.hpp"
#include "profiler/views/output/progress.hpp"

namespace callsift {
namespace {

constexpr std::size_t kRowsOnTerminal = 30;
constexpr int kSlowerStatus = 1;
constexpr int kCannotTellStatus = 3;

Target sets_form(OutputForm& form, OutputForm chosen) {
  return {.take_switch = [&form, chosen](bool) { form = chosen; }};
}

}  // namespace

std::size_t usual_limit(OutputForm form) {
  return form == OutputForm::text && terminal_of(std::cout).interactive ? kRowsOnTerminal
                                                                        : kAllRows;
}

Flag limit_flag(ViewOptions& options) {
  const auto take = [&options](double rows) {
    options.limit = rows > 0 && rows < 0x1p63 ? static_cast<std::size_t>(rows) : kAllRows;
  };
  return {"limit",
          "N",
          fmt::format("show N rows, or all for 0; the default is {} on a terminal, and all in a "
                      "pipe, a file or JSON",
                      kRowsOnTerminal),
          {.take_number = take,
           .range = {Dimension::count, 0, 0x1p64, "--{} takes a number of rows, not '{}'.", true}}};
}

Flag full_names_flag(ViewOptions& options) {
  return {"full-names", "", "never shorten or cut a name", sets(options.full_names)};
}

Flag verbose_flag(bool& is_verbose) {
  return {"verbose", "", "print every note in full, and not only what fits one screen",
          sets(is_verbose)};
}

Flag json_flag(OutputForm& form, std::string help) {
  return {"json", "", std::move(help), sets_form(form, OutputForm::json)};
}

Flags table_flags(OutputForm& form) {
  return {{"markdown", "", "print Markdown, for a pull request's comment",
           sets_form(form, OutputForm::markdown)},
          {"csv", "", "print CSV; notes go to standard error", sets_form(form, OutputForm::csv)}};
}

Target into(Gate& gate) {
  return {.take_number =
              [&gate](double share) {
                gate = {share, true, gate.is_strict};
              },
          .range = kPercentage};
}

Flag strict_flag(Gate& gate) {
  return {"strict", "", "with --fail-above, end with status 3 if the runs cannot tell",
          sets(gate.is_strict)};
}

void check_output_flags(const Arguments& arguments) {
  if (arguments.has("json") + arguments.has("markdown") + arguments.has("csv") > 1) {
    arguments.refuse("choose one of --json, --markdown and --csv");
  }
  if (arguments.has("strict") && !arguments.has("fail-above")) {
    arguments.refuse("--strict needs a gate, such as --fail-above 5%");
  }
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

Flags ComparisonOutput::flags(const std::string& limit_help) {
  Flag limit = limit_flag(options);
  if (!limit_help.empty()) limit.help = limit_help;
  return joined(
      Flags{{"output,o", "PAGE",
             "also write a web page, coloured by change; its name ends in .html", into(page)},
            limit,
            full_names_flag(options),
            json_flag(options.form)},
      table_flags(options.form));
}

void ComparisonOutput::settle(const Arguments& arguments, std::size_t rows_in_text) {
  check_output_flags(arguments);
  if (!arguments.has("limit") && options.form == OutputForm::text) options.limit = rows_in_text;
  if (!arguments.has("limit") && options.form == OutputForm::markdown) options.limit = kBriefRows;
  if (!page) return;
  if (!page->ends_with(".html") && !page->ends_with(".htm")) {
    arguments.refuse("-o writes a web page, so its name must end in .html");
  }
  const StagedFile trial(*page);
}

int ComparisonOutput::deliver(const ComparisonResult& result) const {
  if (page && result.has_runs()) {
    const Progress progress("Writing " + *page);
    write_file(*page, [&](std::ostream& out) { print_html(result, out); });
  }
  show(result, std::cout);
  return exit_status(result.gate, result.verdict(), options.form);
}

}  // namespace callsift
