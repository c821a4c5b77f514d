// `callsift report`: picks a view of a recording, and prints it as text or as JSON.
#include <fmt/core.h>

#include <array>
#include <charconv>
#include <iostream>

#include "formats/printable.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/profile_input.hpp"
#include "profiler/cli/report_functions.hpp"
#include "profiler/cli/report_json.hpp"
#include "profiler/cli/report_threads.hpp"
#include "profiler/cli/run_facts.hpp"
#include "profiler/cli/wording.hpp"

namespace callsift {
namespace {

constexpr std::size_t kRowsOnTerminal = 30;

void print_rows(TextTable table, std::size_t limit, std::ostream& out) {
  if (table.rows.empty()) return print_paragraph("None was recorded.", out);
  const std::size_t all = table.rows.size();
  if (all > limit) table.rows.resize(limit);
  print_table(std::move(table), terminal_of(out), out);
  if (all > limit) {
    print_paragraph(fmt::format("... and {} more; --limit 0 shows all.", count_text(all - limit)),
                    out);
  }
}

void print_functions(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  out << names_of(options.metric).title << " by function:\n";
  print_rows(functions_view(profile, options), options.limit, out);
}

void print_threads(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  out << "Life by thread:\n";
  print_rows(threads_view(profile, options), options.limit, out);
  if (!profile.run.switches) {
    print_paragraph("Record with --switches for blocked and runnable time, and for switches.", out);
  }
}

struct View {
  using Print = void (*)(const Profile&, const ReportOptions&, std::ostream&);
  std::string_view word;
  Print print_text;
  Print print_json;
};

constexpr std::array kViews = {
    View{"function", print_functions, print_functions_json},
    View{"thread", print_threads, print_threads_json},
};

struct Order {
  std::string_view word;
  bool by_total;
};

constexpr std::array kOrders = {Order{"self", false}, Order{"total", true}};

Syntax report_syntax() {
  return {.command = "report",
          .operands = "FILE",
          .purpose = "Shows where the time in a recording went.",
          .example = "callsift report run.callsift --metric blocked --sort total",
          .flags = {{"by", "VIEW", "function (the default) or thread"},
                    metric_flag(),
                    {"sort", "COST", "order functions by self (the default) or total"},
                    {"limit", "N",
                     fmt::format("show N rows, or all for 0; the default is {} on a terminal, and "
                                 "all in a pipe, a file or JSON",
                                 kRowsOnTerminal)},
                    {"json", "", "print JSON, with times in microseconds"}}};
}

ReportOptions chosen_options(const Arguments& arguments) {
  ReportOptions options{chosen_metric(arguments),
                        choose(kOrders, "sort", arguments.value("sort").value_or("self")).by_total};
  if (const std::optional<std::string> given = arguments.value("limit")) {
    std::size_t rows = 0;
    const auto [end, error] = std::from_chars(given->data(), given->data() + given->size(), rows);
    if (error != std::errc() || *end != '\0') {
      throw_usage_error("report", fmt::format("--limit takes a number of rows, not '{}'", *given));
    }
    if (rows > 0) options.limit = rows;
  } else if (terminal_of(std::cout).interactive && !arguments.has("json")) {
    options.limit = kRowsOnTerminal;
  }
  return options;
}

void print_report(const Profile& profile, const View& view, const ReportOptions& options,
                  std::ostream& out) {
  const std::string command = "Command: " + printable_command(profile.run.command);
  out << shorten(command, terminal_of(out).columns.value_or(command.size()), Keep::start) << '\n';
  print_sampling(profile, out);
  print_waiting(profile, out);
  print_completeness(profile, options.metric, out);
  print_own_cost(profile, out);
  print_notes(profile, out);
  out << '\n';
  view.print_text(profile, options, out);
}

}  // namespace

int run_report(const std::vector<std::string>& words) {
  exit_quietly_on_closed_pipe();
  const Syntax syntax = report_syntax();
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  const View& view = choose(kViews, "by", arguments->value("by").value_or("function"));
  const ReportOptions options = chosen_options(*arguments);
  const Profile profile = load_profile(recording_operand(syntax, *arguments), options.metric);
  if (arguments->has("json")) {
    view.print_json(profile, options, std::cout);
  } else {
    print_report(profile, view, options, std::cout);
  }
  return 0;
}

}  // namespace callsift
