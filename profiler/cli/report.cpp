// `callsift report`: picks a view of a profile, and prints it as text or as JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "profiler/binaries/tail_calls.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/flags/output_flags.hpp"
#include "profiler/cli/profile_input.hpp"
#include "profiler/views/output/progress.hpp"
#include "profiler/views/report/report.hpp"

namespace callsift {
namespace {

constexpr double kLeastShareInText = 0.005;
constexpr std::size_t kLocksOnTerminal = 5;
constexpr std::size_t kStallsInJson = 100;

Flags view_flags(const ReportView*& chosen, ViewOptions& options) {
  Flags flags(1);
  Words by_words;
  std::vector<const ReportView*> by_views;
  for (const ReportView& view : report_views()) {
    const auto take_name = [&](const std::string& name) {
      chosen = &view;
      options.function = name;
    };
    if (view.help.empty()) {
      by_words.push_back(view.word);
      by_views.push_back(&view);
    } else {
      flags.push_back(
          {view.word, view.value, view.help, {[&](bool) { chosen = &view; }, take_name}});
    }
  }
  flags.front() = {"by", "VIEW", choices_text(by_words),
                   with_last([=, &chosen](const std::string& word) {
                     chosen = by_views[choose(by_words, "by", word)];
                   })};
  return flags;
}

void check_flags(const Arguments& arguments, const Flags& views, Needs needs, const Query& query) {
  Words asked;
  for (const Flag& view : views) {
    if (arguments.has(view.names)) asked.push_back(view.names);
  }
  if (asked.size() > 1) {
    arguments.refuse(
        fmt::format("--{} are different views: choose one", fmt::join(asked, " and --")));
  }
  if (arguments.has("min-share") && needs != Needs::stacks) {
    arguments.refuse("--min-share needs --top-down or --bottom-up");
  }
  for (const char* flag : {"thread", "from", "to", "focus"}) {
    if (needs != Needs::regions || !arguments.has(flag)) continue;
    arguments.refuse(
        fmt::format("--regions counts the passes of whole processes, so it takes --process and "
                    "--region, but not --{}",
                    flag));
  }
  if (needs != Needs::registers) return;
  for (const char* flag : {"region", "focus", "hide", "collapse", "collapse-recursion", "no-inline",
                           "own-code", "sort"}) {
    if (!arguments.has(flag)) continue;
    arguments.refuse(
        fmt::format("--{} does not apply to --sharing, which lists cache lines. --process, "
                    "--thread, --from and --to do",
                    flag));
  }
  if (query.metric.value_or(cpu_time()) != cpu_time()) {
    arguments.refuse("--sharing measures CPU time only, so leave --metric out");
  }
}

void add_defaults(const Arguments& arguments, Needs needs, ViewOptions& options) {
  if (!arguments.has("min-share") && options.form == OutputForm::text) {
    options.least_share = kLeastShareInText;
  }
  if (needs == Needs::turns && !arguments.has("limit")) {
    options.limit = options.form == OutputForm::text ? kLocksOnTerminal : kStallsInJson;
    return;
  }
  // The least share bounds a tree.
  if (arguments.has("limit") || usual_limit(options.form) == kAllRows || needs == Needs::stacks) {
    return;
  }
  const bool has_long_rows = needs == Needs::waits || needs == Needs::registers;
  options.limit = has_long_rows        ? kLocksOnTerminal
                  : needs == Needs::io ? kBriefRows
                                       : usual_limit(options.form);
}

}  // namespace

int run_report(const Words& words) {
  exit_quietly_on_closed_pipe();
  Query query;
  ViewOptions options;
  const ReportView* view = &report_views().front();
  const Flags views = view_flags(view, options);
  const auto sort = [&](const std::string& cost) {
    options.by_total = choose({"self", "total"}, "sort", cost) == 1;
  };
  const Flags own = {{"sort", "COST", "order rows by self (the default) or total", with_last(sort)},
                     limit_flag(options),
                     {"min-share", "PERCENT",
                      "leave a tree's cheaper rows out; the default is 0.5% in text, and 0 in JSON",
                      into(options.least_share, kPercentage)},
                     full_names_flag(options),
                     verbose_flag(options.verbose),
                     json_flag(options.form)};
  const Syntax syntax{
      .command = "report",
      .operands = "FILE",
      .purpose = "Shows where the time went, in a recording, a callgrind file or folded stacks.",
      .example = "callsift report run.callsift --top-down --metric wall --no-inline",
      .flags = joined(views, own, query_flags(query))};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  check_flags(*arguments, views, view->needs, query);
  add_defaults(*arguments, view->needs, options);
  spell_selection(*arguments, query);

  options.file = recording_operand(*arguments);
  query.wants_path = view == &report_views().front();  // for its findings
  Profile profile = load_profile(options.file, query,
                                 view->needs == Needs::turns ? SampleDetail::each
                                 : query.wants_path          ? SampleDetail::merged_with_history
                                                             : SampleDetail::merged);
  require_view(profile, *view);
  options.metric = view->needs == Needs::waits || view->needs == Needs::io ? blocked_time()
                   : view->needs == Needs::turns                           ? wall_time()
                                                 : metric_in(profile, query);
  options.is_whole = !query.selects();
  options.focused = !query.focus.empty() || !query.regions.empty();
  // After --hide or --collapse, a frame may be missing because the user wished it.
  if (view->needs == Needs::waits && query.hide.empty() && query.collapse.empty() &&
      !query.own_code) {
    const Progress progress("Reading the program's calls");
    profile = restore_tail_calls(std::move(profile));
  }
  view->show(profile, options, std::cout);
  return 0;
}

}  // namespace callsift
