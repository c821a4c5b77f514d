#include "profiler/views/report/report.hpp"

#include <fmt/format.h>

#include "profiler/views/output/progress.hpp"
#include "profiler/views/report/run_facts.hpp"
#include "profiler/views/report/views.hpp"

namespace callsift {
namespace {

using Options = const ViewOptions&;

/// The one way from an analysis to a view: text and JSON show the same result.
template <typename Analyse>
auto showing(Analyse analyse) {
  return [analyse](const Profile& profile, Options options, std::ostream& out) {
    std::optional<Progress> progress(std::in_place, "Adding up");
    const auto result = analyse(profile, options);
    progress.reset();
    Cells cells{profile, options};
    if constexpr (requires { result.whole; }) cells.whole = result.whole;
    if (options.form == OutputForm::json) {
      Json document = profile_document(profile, options.metric);
      add_json(cells, result, document);
      print_document(document, out);
    } else {
      Findings findings;
      if constexpr (requires { result.findings; }) findings = result.findings;
      print_heading(cells, findings, out);
      print_text(cells, result, out);
    }
  };
}

Imbalance ranks(const Profile& profile, Options options) {
  return imbalance_of(profile, options.metric, options.by_total);
}

FlatProfile functions(const Profile& profile, Options options) {
  return {function_costs(profile, options.metric, options.by_total),
          is_merged(profile) ? std::optional(ranks(profile, options)) : std::nullopt,
          findings_of(profile, options.is_whole),
          options.metric == critical_time() ? std::optional(story_of(profile, options.is_whole))
                                            : std::nullopt};
}

NamedFunctions one_function(const Profile& profile, Options options) {
  return functions_named(profile, options.metric, options.function);
}

template <Grouping kGrouping>
GroupedCosts groups(const Profile& profile, Options options) {
  return grouped_costs(profile, options.metric, kGrouping, options.by_total);
}

ThreadLives threads(const Profile& profile, Options options) {
  return thread_lives(profile, options.metric);
}

template <auto kGrow>
CallTree tree(const Profile& profile, Options options) {
  return kGrow(profile, options.metric, {options.least_share, options.limit});
}

std::size_t frames_shown(Options options) {
  constexpr std::size_t kFramesInText = 4;
  return options.form == OutputForm::text ? kFramesInText : kAllRows;
}

Locks locks(const Profile& profile, Options options) {
  return lock_waits(profile, frames_shown(options));
}

IoCosts io(const Profile& profile, Options options) {
  return io_costs(profile, frames_shown(options));
}

Stalls stalls(const Profile& profile, Options options) {
  return stalls_of(profile, options.limit, options.focused);
}

Sharing sharing(const Profile& profile, Options) { return sharing_in(profile); }
RegionTimings regions(const Profile& profile, Options) { return region_timings(profile); }

}  // namespace

const std::vector<ReportView>& report_views() {
  static const std::vector<ReportView> views = {
      {"function", Needs::calls, showing(functions)},
      {"module", Needs::calls, showing(groups<Grouping::module>)},
      {"file", Needs::calls, showing(groups<Grouping::file>)},
      {"line", Needs::calls, showing(groups<Grouping::line>)},
      {"thread", Needs::threads, showing(threads)},
      {"process", Needs::threads, showing(groups<Grouping::process>)},
      {"rank", Needs::threads, showing(ranks)},
      {"top-down", Needs::stacks, showing(tree<top_down_tree>),
       "the call tree, from the roots down"},
      {"bottom-up", Needs::stacks, showing(tree<bottom_up_tree>),
       "the call tree, from where the cost fell up to its callers"},
      {"function", Needs::calls, showing(one_function),
       "one function: where it is defined, its callers and its callees", "NAME"},
      {"locks", Needs::waits, showing(locks),
       "deadlocks, and for each lock who waited and who held it"},
      {"stalls", Needs::turns, showing(stalls),
       "the longest turns of event loops, and what ran or blocked in each"},
      {"io", Needs::io, showing(io),
       "for each file, pipe and peer: waiting time, calls, bytes and callers"},
      {"sharing", Needs::registers, showing(sharing),
       "cache lines that threads contend for; needs `record --sharing`"},
      {"regions", Needs::regions, showing(regions),
       "how long each region marked with callsift.h took"},
  };
  return views;
}

void require_view(const Profile& profile, const ReportView& view) {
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
  const bool needs_history = view.needs == Needs::turns || view.needs == Needs::io;
  if ((view.needs == Needs::waits || needs_history) && !profile.run.switches) {
    throw std::runtime_error(fmt::format(
        "--{} needs waits, and this file holds none. Record with `callsift record --switches`.",
        view.word));
  }
  if (needs_history && !profile.run.links) {
    throw std::runtime_error(fmt::format(
        "--{} needs {}, which the older callsift that wrote this file did not record. Record again "
        "with this one, and `--switches`.",
        view.word,
        view.needs == Needs::io ? "the calls on each file" : "the turns of event loops"));
  }
  if (view.needs == Needs::turns && profile.run.cost.handler_ns == 0 &&
      profile.event_loops.empty()) {
    throw std::runtime_error(
        "--stalls needs turns that are timed inside the program, and this one was sampled from "
        "outside. Start it with `callsift record --switches`, linked dynamically against glibc.");
  }
  if (view.needs == Needs::registers && !profile.run.sharing) {
    throw std::runtime_error(
        "--sharing needs each sample's registers, and this file holds none. Record with `callsift "
        "record --sharing`.");
  }
}

}  // namespace callsift
