#include "profiler/analysis/query/query.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "model/kernel_code.hpp"
#include "model/notes/make_note.hpp"
#include "model/scripts.hpp"
#include "model/text/printable.hpp"
#include "profiler/analysis/path/critical_path.hpp"
#include "profiler/analysis/query/function_lookup.hpp"
#include "profiler/analysis/query/reshaping.hpp"
#include "profiler/analysis/query/selection.hpp"
#include "profiler/analysis/regions/region_timings.hpp"
#include "profiler/analysis/waits/idle_threads.hpp"

namespace callsift {
namespace {

using Names = std::vector<std::string>;

void refuse(std::initializer_list<std::pair<bool, std::string_view>> flags,
            std::string_view reason) {
  for (const auto& [is_given, flag] : flags) {
    if (is_given) throw std::runtime_error(fmt::format("--{} {}", flag, reason));
  }
}

std::string some_of(const std::set<std::string>& names) {
  constexpr std::size_t kListed = 12;
  std::vector<std::string> listed(names.begin(), names.end());
  if (listed.size() > kListed) {
    listed.resize(kListed);
    listed.push_back(fmt::format("and {} more", names.size() - kListed));
  }
  return fmt::format("{}", fmt::join(listed, ", "));
}

/// Its rank, its program, or the first words of its title, whose last ones may keep changing.
bool also_names(const std::string& wanted, const Process& process) {
  if (wanted.empty()) return false;
  return wanted == process.rank || wanted == process.program() ||
         (!process.first_name.empty() && process.name.starts_with(wanted + ' '));
}

/// `flag` is "thread" or "process". Each value is the name or the number of one.
Profile select_owners(Profile profile, const Names& all_wanted, std::string_view flag) {
  if (all_wanted.empty()) return profile;
  std::vector<bool> kept(profile.threads.size());
  for (const std::string& wanted : all_wanted) {
    std::set<std::string> others;
    bool found = false;
    for (ThreadId id = 0; id < kept.size(); ++id) {
      const Thread& thread = profile.threads[id];
      const Process& process = profile.processes[thread.process];
      const bool by_thread = flag == "thread";
      const std::string& name = by_thread ? thread.name : process.name;
      const std::string number = std::to_string(by_thread ? thread.tid : process.pid);
      if (wanted == name || wanted == number || (!by_thread && also_names(wanted, process))) {
        kept[id] = found = true;
      }
      others.insert(fmt::format("{} ({})", name, number));
    }
    if (!found) {
      throw std::runtime_error(fmt::format("no {} has the name or ID '{}'. Choose among: {}.", flag,
                                           wanted, some_of(others)));
    }
  }
  return select_threads(std::move(profile), kept);
}

Profile select_named_regions(Profile profile, const Names& wanted) {
  if (wanted.empty()) return profile;
  const std::set<std::string> names = region_names(profile);
  for (const std::string& name : wanted) {
    if (names.contains(name)) continue;
    throw std::runtime_error(
        fmt::format("no region is named '{}'. {}", name,
                    names.empty() ? "There are none: mark some with callsift.h, and record again."
                                  : fmt::format("Choose among: {}.", some_of(names))));
  }
  return select_regions(std::move(profile), {wanted.begin(), wanted.end()});
}

Profile without_idle_threads(Profile profile) {
  if (!profile.run.switches) {
    throw std::runtime_error(
        "--hide-idle needs waits, and this file holds none. Record with `callsift record "
        "--switches`.");
  }
  std::vector<bool> kept = idle_threads(profile);
  kept.flip();
  return select_threads(std::move(profile), kept);
}

TimeRange range_of(const Query& query) {
  return {query.from_ns.value_or(0), query.to_ns.value_or(TimeRange().to_ns)};
}

Profile select_range(Profile profile, const Query& query) {
  if (!query.selects_time()) return profile;
  const TimeRange range = range_of(query);
  if (range.from_ns >= range.to_ns) throw std::runtime_error("--from must be earlier than --to.");
  const std::uint64_t duration_ns = profile.run.duration_ns;
  if (profile.run.finished && range.from_ns >= duration_ns) {
    throw std::runtime_error(fmt::format("--from lies after the end of the run, which took {}.",
                                         time_text(to_microseconds(duration_ns))));
  }
  return select_time(std::move(profile), range);
}

/// A function's whole name matches too, so that one can be pasted without escaping its brackets.
/// Only a pattern that spells the kernel's mark sees it.
std::vector<bool> matching_functions(const Profile& profile,
                                     std::span<const NamePattern> patterns) {
  std::vector<bool> marks(profile.functions.size());
  for (const auto& [spelling, found_in, refusal] : patterns) {
    const bool is_name = spelling.find_first_of("([") != spelling.npos &&
                         std::ranges::count(profile.functions, spelling, &Function::name) > 0;
    if (!is_name && !found_in) throw std::runtime_error(refusal);
    const bool asks_for_mark = spelling.find("\\[k") != spelling.npos;
    for (FunctionId id = 0; id < marks.size(); ++id) {
      const std::string& name = profile.functions[id].name;
      const bool is_unmarked = has_kernel_mark(name) && !asks_for_mark;
      const bool matches = is_name       ? name == spelling
                           : is_unmarked ? found_in(std::string(without_kernel_mark(name)))
                                         : found_in(name);
      if (matches) marks[id] = true;
    }
  }
  return marks;
}

std::vector<bool> matching_modules(Profile& profile, std::span<const NamePattern> patterns) {
  std::vector<bool> marks(profile.modules.size());
  for (const auto& [spelling, found_in, refusal] : patterns) {
    if (!found_in) throw std::runtime_error(refusal);
    // As a pattern, `[kernel]` would match any name with one of those letters.
    const bool is_name = spelling.starts_with('[') &&
                         std::ranges::count(profile.modules, spelling, &Module::path) > 0;
    std::set<std::string> names;
    bool found = false;
    for (ModuleId id = 0; id < marks.size(); ++id) {
      const std::string& path = profile.modules[id].path;
      const std::string& name = *names.emplace(base_name(path)).first;
      if (spelling == name || spelling == path || (!is_name && found_in(name)))
        marks[id] = found = true;
    }
    if (found) continue;
    profile.notes.push_back(
        make_note("nothing_collapsed", spelling, names.empty() ? "none" : some_of(names)));
  }
  return marks;
}

Profile focus(Profile profile, std::span<const NamePattern> patterns) {
  if (patterns.empty()) return profile;
  const std::vector<bool> focused = matching_functions(profile, patterns);
  if (std::ranges::count(focused, true) == 0) {
    const std::string& last = patterns.back().spelling;
    profile.notes.push_back(make_note("nothing_focused", last, near_names(profile, last)));
  }
  return focus_on(std::move(profile), focused);
}

Profile reshape_as_asked(Profile profile, const Query& query) {
  if (query.hide.empty() && query.collapse.empty() && !query.collapse_recursion &&
      !query.no_inline && !query.own_code) {
    return profile;
  }
  const Reshaping reshaping{matching_functions(profile, query.hide),
                            matching_modules(profile, query.collapse), query.collapse_recursion,
                            !query.no_inline, query.own_code};
  if (!query.hide.empty() && std::ranges::count(reshaping.hidden, true) == 0) {
    profile.notes.push_back(make_note("nothing_hidden"));
  }
  return reshape(std::move(profile), reshaping);
}

}  // namespace

Metric metric_in(const Profile& profile, const Query& query) {
  const Metric metric = query.metric.value_or(cpu_time());
  return profile.import && metric == cpu_time() ? profile.import->metric : metric;
}

Profile narrow(Profile profile, const Query& query) {
  if (profile.import) {
    refuse({{!query.threads.empty(), "thread"},
            {!query.processes.empty(), "process"},
            {query.from_ns.has_value(), "from"},
            {query.to_ns.has_value(), "to"},
            {query.hide_idle, "hide-idle"},
            {!query.regions.empty(), "region"}},
           "needs a callsift recording: callgrind and folded files hold no threads or times.");
  }
  if (holds_only_calls(profile)) {
    refuse(
        {{!query.focus.empty(), "focus"},
         {!query.hide.empty(), "hide"},
         {!query.collapse.empty(), "collapse"},
         {query.own_code, "own-code"},
         {query.collapse_recursion, "collapse-recursion"}},
        "needs stacks, and a callgrind file holds only calls. Use a recording or folded stacks.");
    return profile;
  }
  if (query.is_for_path() || (query.wants_path && !query.selects())) {
    profile = with_critical_path(std::move(profile), range_of(query));
  }
  if (query.selects() && !profile.history.samples.empty()) profile.history = {};
  // Exact counts are for whole processes.
  if (query.selects_time() || query.hide_idle ||
      query.threads.size() + query.regions.size() + query.focus.size() > 0) {
    profile.traffic.clear();
  }
  profile = select_owners(std::move(profile), query.processes, "process");
  profile = select_owners(std::move(profile), query.threads, "thread");
  profile = select_range(std::move(profile), query);
  if (query.hide_idle) profile = without_idle_threads(std::move(profile));
  profile = select_named_regions(std::move(profile), query.regions);
  // So that nobody takes a part for the whole, in a report or in an exported file.
  if (query.selects()) {
    profile.notes.push_back(make_note("selected", printable_command(query.selection_words)));
  }
  profile = focus(std::move(profile), query.focus);
  return with_all_samples(std::move(profile), [&](Profile all) {
    all = (query.interpreter_frames ? without_trampolines : fold_interpreters)(std::move(all));
    return reshape_as_asked(std::move(all), query);
  });
}

}  // namespace callsift
