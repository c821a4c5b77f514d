#include "profiler/cli/flags/query_flags.hpp"

#include <stdexcept>

#include "profiler/cli/flags/pattern_trial.hpp"

namespace callsift {
namespace {

constexpr Range kMoment{Dimension::time, 0, 0x1.fffffffffffffp62,
                        "--{} takes a time such as 1.5s or 200ms, not '{}'."};

Target into_patterns(std::vector<NamePattern>& patterns, std::string_view flag) {
  return with_each([&patterns, flag](const std::string& spelling) {
    NamePattern& pattern = patterns.emplace_back(NamePattern{spelling});
    try {
      pattern.found_in = checked_pattern(flag, spelling);
    } catch (const std::runtime_error& error) {
      pattern.refusal = error.what();
    }
  });
}

}  // namespace

Flags narrowing_flags(Query& query) {
  return {{"thread", "NAME", "only the threads of this name or ID; may be repeated",
           into(query.threads)},
          {"process", "NAME", "only the processes of this name, title, ID or rank; may be repeated",
           into(query.processes)},
          {"from", "TIME", "only from this time after the start, such as 1.5s or 200ms",
           into(query.from_ns, kMoment)},
          {"to", "TIME", "only up to this time", into(query.to_ns, kMoment)},
          {"region", "NAME", "only inside this region of callsift.h; may be repeated",
           into(query.regions)},
          {"hide-idle", "", "leave out the threads that were only waiting for work",
           sets(query.hide_idle)},
          {"focus", "REGEX", "only the stacks that hold a matching function",
           into_patterns(query.focus, "focus")},
          {"hide", "REGEX", "take matching functions out; their cost goes to the caller",
           into_patterns(query.hide, "hide")},
          {"collapse", "MODULE", "show only the function by which a matching module is entered",
           into_patterns(query.collapse, "collapse")},
          {"own-code", "", "give a library's cost to the line of your code that called it",
           sets(query.own_code)},
          {"collapse-recursion", "", "show each function once on a stack",
           sets(query.collapse_recursion)},
          {"no-inline", "", "count inlined code as part of the function that holds it",
           sets(query.no_inline)},
          {"interpreter-frames", "", "show Python's own functions among the script's",
           sets(query.interpreter_frames)}};
}

Flag metric_flag(std::optional<Metric>& metric, const std::string& remark) {
  const Words words = words_of(known_metrics());
  return {"metric", "NAME", choices_text(words) + remark,
          with_last([&metric, words](const std::string& word) {
            metric = known_metrics()[choose(words, "metric", word)];
          })};
}

Flags query_flags(Query& query) {
  return joined(
      Flags{metric_flag(
                query.metric,
                "; user and kernel divide cpu, and the rest need a recording made with --switches"),
            {"event", "NAME", "which event of a callgrind file; the default is its first",
             into(query.event)}},
      narrowing_flags(query));
}

void spell_selection(const Arguments& arguments, Query& query) {
  for (const std::string selecting : {"process", "thread", "from", "to", "region", "focus"}) {
    for (const auto& [flag, value] : arguments.flags) {
      if (flag == selecting) {
        query.selection_words.insert(query.selection_words.end(), {"--" + flag, value});
      }
    }
  }
  if (query.hide_idle) query.selection_words.emplace_back("--hide-idle");
}

}  // namespace callsift
