// `callsift report`: picks a view of a profile, and prints it as text or as JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <iostream>

#include "model/text/printable.hpp"
#include "model/text/quantities.hpp"
#include "model/trees/stack_tree.hpp"
#include "profiler/analysis/query/function_lookup.hpp"
#include "profiler/binaries/tail_calls.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/profile_input.hpp"
#include "profiler/cli/report_json.hpp"
#include "profiler/views/output/progress.hpp"
#include "profiler/views/report/functions.hpp"
#include "profiler/views/report/groups.hpp"
#include "profiler/views/report/locks.hpp"
#include "profiler/views/report/ranks.hpp"
#include "profiler/views/report/regions.hpp"
#include "profiler/views/report/run_facts.hpp"
#include "profiler/views/report/sharing.hpp"
#include "profiler/views/report/threads.hpp"
#include "profiler/views/report/tree.hpp"

namespace callsift {
namespace {

constexpr double kLeastShareInText = 0.005;
constexpr std::size_t kLocksOnTerminal = 5;

enum class Needs { calls, stacks, threads, waits, registers, regions };

struct View {
  using Print = void (*)(const Profile&, const ReportOptions&, std::ostream&);
  std::string_view word;
  Needs needs;
  Print print_text;
  Print print_json;
  Grouping grouping{};
};

constexpr std::array kByViews = {
    View{"function", Needs::calls, print_functions, print_functions_json},
    View{"module", Needs::calls, print_groups, print_groups_json, Grouping::module},
    View{"file", Needs::calls, print_groups, print_groups_json, Grouping::file},
    View{"line", Needs::calls, print_groups, print_groups_json, Grouping::line},
    View{"thread", Needs::threads, print_threads, print_threads_json},
    View{"process", Needs::threads, print_groups, print_groups_json, Grouping::process},
    View{"rank", Needs::threads, print_ranks, print_ranks_json},
};

/// Each has a flag of its own.
constexpr std::array kFlagViews = {
    View{"top-down", Needs::stacks, print_tree, print_tree_json},
    View{"bottom-up", Needs::stacks, print_tree, print_tree_json},
    View{"function", Needs::calls, print_one_function, print_one_function_json},
    View{"locks", Needs::waits, print_locks, print_locks_json},
    View{"sharing", Needs::registers, print_sharing, print_sharing_json},
    View{"regions", Needs::regions, print_regions, print_regions_json},
};

struct Order {
  std::string_view word;
  bool by_total;
};

constexpr std::array kOrders = {Order{"self", false}, Order{"total", true}};

Syntax report_syntax() {
  return {
      .command = "report",
      .operands = "FILE",
      .purpose = "Shows where the time went, in a recording, a callgrind file or folded stacks.",
      .example = "callsift report run.callsift --top-down --metric wall --no-inline",
      .flags = with_profile_flags(
          {{"by", "VIEW", "function (the default), module, file, line, thread, process or rank"},
           {"top-down", "", "the call tree, from the roots down"},
           {"bottom-up", "", "the call tree, from where the cost fell up to its callers"},
           {"function", "NAME", "one function: where it is defined, its callers and its callees"},
           {"locks", "", "deadlocks, and for each lock who waited and who held it"},
           {"sharing", "", "cache lines that threads contend for; needs `record --sharing`"},
           {"regions", "", "how long each region marked with callsift.h took"},
           {"sort", "COST", "order rows by self (the default) or total"},
           limit_flag(),
           {"min-share", "PERCENT",
            "leave a tree's cheaper rows out; the default is 0.5% in text, and 0 in JSON"},
           full_names_flag(),
           json_flag()})};
}

const View& chosen_view(const Arguments& arguments) {
  const View* view = &choose(kByViews, "by", arguments.value("by").value_or("function"));
  std::vector<std::string_view> asked;
  if (arguments.has("by")) asked.emplace_back("by");
  for (const View& other : kFlagViews) {
    if (!arguments.has(other.word)) continue;
    view = &other;
    asked.push_back(other.word);
  }
  if (asked.size() > 1) {
    throw_usage_error(
        "report", fmt::format("--{} are different views: choose one", fmt::join(asked, " and --")));
  }
  if (arguments.has("min-share") && view->needs != Needs::stacks) {
    throw_usage_error("report", "--min-share needs --top-down or --bottom-up");
  }
  for (const std::string_view flag : {"thread", "from", "to", "focus"}) {
    if (view->needs != Needs::regions || !arguments.has(flag)) continue;
    throw_usage_error("report", fmt::format("--regions counts the passes of whole processes, so it "
                                            "takes --process and --region, but not --{}",
                                            flag));
  }
  return *view;
}

ReportOptions chosen_options(const Arguments& arguments, const View& view) {
  const double usual_share = arguments.has("json") ? 0 : kLeastShareInText;
  ReportOptions options{
      .metric = view.needs == Needs::waits ? Metric::blocked : chosen_metric(arguments),
      .sort_by_total = choose(kOrders, "sort", arguments.value("sort").value_or("self")).by_total,
      .limit = chosen_limit(arguments),
      .full_names = arguments.has("full-names"),
      .focused = arguments.has("focus") || arguments.has("region"),
      .least_share = chosen_share(arguments, "min-share").value_or(usual_share),
      .function = arguments.value("function").value_or(""),
      .grouping = view.grouping,
      .bottom_up = arguments.has("bottom-up")};
  if (!arguments.has("limit") && options.limit != kAllRows) {
    if (view.needs == Needs::stacks) options.limit = kAllRows;  // the least share bounds a tree
    if (view.needs == Needs::waits || view.needs == Needs::registers) {
      options.limit = kLocksOnTerminal;
    }
  }
  return options;
}

/// Throws before anything is printed.
void require_view(const Profile& profile, const View& view, const ReportOptions& options) {
  if (view.needs == Needs::stacks && holds_only_calls(profile)) {
    throw std::runtime_error(
        fmt::format("--{} needs stacks, and a callgrind file holds only calls. --function NAME "
                    "shows a function's callers and callees.",
                    view.word));
  }
  if (view.needs == Needs::threads && profile.import) {
    throw std::runtime_error(fmt::format(
        "--by {} needs a callsift recording: callgrind and folded files hold no threads.",
        view.word));
  }
  if (view.needs == Needs::waits && !profile.run.switches) {
    throw std::runtime_error(
        "--locks needs waits, and this file holds none. Record with `callsift record --switches`.");
  }
  if (view.print_text == print_one_function) {
    find_functions(profile, function_costs(profile, options.metric), options.function);
  }
}

void print_import(const Profile& profile, const Import& import, std::ostream& out) {
  const std::string total = count_text(tree_costs(profile, Metric::cpu).whole.amount);
  std::string text = fmt::format("Folded stacks, whose counts add up to {}.", total);
  if (import.format == ImportFormat::callgrind) {
    text = fmt::format("A callgrind file, whose {} adds up to {}.", import.event, total);
  }
  if (import.events.size() > 1) {
    text += fmt::format(" --event chooses among: {}.", fmt::join(import.events, ", "));
  }
  print_paragraph(printable(text), out);
}

void print_heading(const Profile& profile, Metric metric, std::ostream& out) {
  if (!profile.run.command.empty()) {
    // Another tool's file gives a line that is already quoted as it should be.
    const std::vector<std::string>& words = profile.run.command;
    const std::string command =
        "Command: " + (profile.import ? printable(fmt::format("{}", fmt::join(words, " ")))
                                      : printable_command(words));
    out << shorten(command, terminal_of(out).columns.value_or(command.size()), Keep::start) << '\n';
  }
  if (profile.import) {
    print_import(profile, *profile.import, out);
  } else {
    print_sampling(profile, out);
    print_waiting(profile, out);
    print_completeness(profile, metric, out);
    print_own_cost(profile, out);
  }
  print_notes(profile, out);
  out << '\n';
}

}  // namespace

int run_report(const std::vector<std::string>& words) {
  exit_quietly_on_closed_pipe();
  const Syntax syntax = report_syntax();
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  const View& view = chosen_view(*arguments);
  const ReportOptions options = chosen_options(*arguments, view);
  Profile profile = load_profile(recording_operand(syntax, *arguments), *arguments);
  require_view(profile, view, options);
  if (view.needs == Needs::registers) require_sharing(profile, *arguments);
  // After --hide or --collapse, a frame may be missing because the user wished it.
  if (view.needs == Needs::waits && !arguments->has("hide") && !arguments->has("collapse")) {
    const Progress progress("Reading the program's calls");
    profile = restore_tail_calls(std::move(profile));
  }
  if (arguments->has("json")) {
    view.print_json(profile, options, std::cout);
  } else {
    print_heading(profile, options.metric, std::cout);
    view.print_text(profile, options, std::cout);
    if (view.print_text == print_functions && is_merged(profile)) {
      print_ranks(profile, options, std::cout << '\n');
    }
  }
  return 0;
}

}  // namespace callsift
